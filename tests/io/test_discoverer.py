"""The exports of Proteome Discoverer and Compound Discoverer."""

import re

import pytest

from arise_jax import InputError, read_data

VALUES = {"ALB": [5.5, 2, 8, 4], "CRP": [7, 1.25, 3, 9]}
ALB, CRP, OTHER = "5.5¦2¦8¦4", "7¦1.25¦3¦9", "6¦6¦1¦2"


def each(template):
    return "¦".join(template.format(n=number, group=group) for number, group in enumerate("aabb", 1))


def proteins(sample="F{n}: Sample, {group}"):
    measures = ["Abundances (Scaled)", "Abundance", "Abundances (Normalized)", "Abundances Count"]
    header = "Checked¦Accession¦Contaminant¦calc. pI¦Abundance Ratio: (b) / (a)¦Abundances (Grouped): a¦"
    header += "¦".join(each(f"{measure}: {sample}") for measure in measures)
    rows = [("ALB", False, ALB), ("KRT", True, OTHER), ("CRP", False, CRP)]
    return header + "".join(f"\nFalse¦{a}¦{b}¦6¦2¦7¦{OTHER}¦{OTHER}¦{c}¦{OTHER}" for a, b, c in rows)


def compounds(*rows):
    header = f"Checked¦Name¦Calc. MW¦RT [min]¦Background¦Area (Max.)¦{each('Area: S{n}.raw (F1{n})')}¦"
    header += f"{each('Norm. Area: S{n}.raw (F1{n})')}¦Group Area: a¦{each('Peak Rating: S{n}.raw (F1{n})')}"
    return header + "".join(f"\nFalse¦{about}¦9¦{OTHER}¦{values}¦3¦{OTHER}" for about, values in rows)


def r_friendly(text):
    header, body = text.split("\n", 1)
    return "¦".join(" ".join(re.findall(r"\w+", name)) for name in header.split("¦")) + "\n" + body


COMPOUNDS = compounds(("ALB¦180.06¦2.3¦False", ALB), ("PEG¦99.1¦4¦True", OTHER), ("CRP¦131.1¦5¦False", CRP))
NESTED = proteins().replace("\nFalse¦KRT", "\n¦Checked" + "¦x" * 20 + "\n¦False" + "¦1" * 20 + "\nFalse¦KRT")


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        (proteins(), "F{n}"),
        (proteins(), "Abundances (Normalized): F{n}: Sample, {group}"),
        (r_friendly(proteins()), "F{n}"),
        (NESTED, "F{n}"),
        (proteins("F1: 12{n}N, Sample, {group}"), "F1: 12{n}N"),
        (proteins("F1: 12{n}N, Sample, {group}"), "12{n}N"),
        (proteins("F{n}: Sample, {group}, P0{n}"), "P0{n}"),
        (COMPOUNDS, "F1{n}"),
        (COMPOUNDS, "S{n}"),
        (COMPOUNDS, r"D:\runs\S{n}.raw"),
        (r_friendly(COMPOUNDS), "S{n}"),
    ],
    ids=lambda value: value[:12],
)
def test_the_normalised_values_join_a_sheet(with_sheet, text, listed):
    rows = reversed(each(listed + ";{group}").split("¦"))
    data = with_sheet(text, "sample;group\n" + "\n".join(rows))
    assert data.X.to_dict("list") == VALUES
    assert data.y.tolist() == list("aabb")


def test_the_classes_may_be_in_the_headings(saved):
    data = read_data(saved(proteins()), label_pattern=r"\b(a|b)\b")
    assert data.X.to_dict("list") == VALUES
    assert read_data(saved(proteins()), features=["CRP"]).X["CRP"].tolist() == VALUES["CRP"]


@pytest.mark.parametrize("choice", [{"measure": "Abundance"}, {"measure": "scaled"}, {"columns": ["Abundance: *"]}])
def test_another_measure_can_be_chosen(saved, choice):
    assert read_data(saved(proteins()), **choice).X["ALB"].tolist() == [6, 6, 1, 2]


def test_an_export_without_single_samples_says_what_to_export(saved):
    text = f"Checked¦Accession¦{each('Abundances (Grouped): G{n}')}\nFalse¦ALB¦{ALB}\nFalse¦CRP¦{CRP}\n"
    with pytest.raises(InputError, match=r"only ratios, or grouped.*Field Chooser"):
        read_data(saved(text), label_pattern=r"G(\d)")
    assert read_data(saved(text), label_pattern=r"G(\d)", columns=["Abundances*"]).X.to_dict("list") == VALUES


def test_compounds_are_told_apart_by_mass_and_time(saved):
    rows = [("Leucine¦131.09¦2.1¦False", ALB), ("Leucine¦131.09¦2.4¦False", CRP), ("¦204.1¦5¦False", OTHER)]
    X = read_data(saved(compounds(*rows))).X
    assert X.columns.tolist() == ["Leucine [131.09@2.1]", "Leucine [131.09@2.4]", "204.1@5"]
    again = compounds(*rows[::-1]).replace("131.09¦2.1", "131,090001¦2,100")
    assert read_data(saved(again), features=X.columns.tolist()).X[X.columns].equals(X)
