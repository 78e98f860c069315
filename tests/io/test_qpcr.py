"""The exports of QuantStudio and CFX."""

import numpy as np
import pandas as pd
import pytest

from arise_jax import read_data
from arise_jax.data.beyond import HIGH, sides_of
from arise_jax.support.messages import InputError

HEADER = ["Well", "Omit", "Sample Name", "Target Name", "Task", "CT", "Ct Mean"]
# None is an undetected well.
WELLS = {
    "S1": {"ALB": [20.125, 20.375], "CRP": [35.0, 36.0, None]},
    "S2": {"ALB": [21.125, 21.375], "CRP": [36.0, None, None]},
    "S3": {"ALB": [22.125, 22.375], "CRP": [None, None]},
    "S4": {"ALB": [23.125, 23.375], "CRP": [34.0, None]},
}


def wells(samples=WELLS, targets=("ALB", "CRP")):
    return [(sample, target, ct) for sample in samples for target in targets for ct in WELLS[sample][target]]


def results(listed):
    rows = [["false", sample, target, "UNKNOWN", ct or "Undetermined", 30] for sample, target, ct in listed]
    rows += [["true", "S1", "ALB", "UNKNOWN", 9.0, 30], ["false", "S1", "ALB", "STANDARD", 9.0, 30]]
    rows += [["false", "", "ALB", "NTC", "Undetermined", ""], ["false", "NTC", "ALB", "UNKNOWN", 39.0, ""]]
    return [HEADER, *([well, *row] for well, row in enumerate(rows, start=1)), [96], [], ["Analysis Type", "Single"]]


def quantstudio(listed):
    text = "* Block Type = 96-Well Block (0.2mL)\n" + "* Calibration = No\n" * 35
    text += "\n[Sample Setup]\nWell¦Sample Name¦Target Name¦Task\n1¦S1¦ALB¦UNKNOWN\n\n[Results]\n"
    text += "".join("¦".join(map(str, row)) + "\n" for row in results(listed))
    return text + "\n[Amplification Data]\nWell¦Cycle¦Target Name¦Rn\n" + "1¦1¦ALB¦0.5\n" * 40


def cfx(listed, gap="NaN"):
    rows = [f"{target},Unkn-01,{sample},{'ab'[sample > 'S2']},{ct or gap}" for sample, target, ct in listed]
    rows += ["ALB,Std-01,S1,,9.0", "ALB,NRT,S2,,9.0", f"ALB,NTC,,,{gap}", "ALB,Pos Ctrl,PC,,20.0"]
    header = ",Well,Fluor,Target,Content,Sample,Biological Set Name,Cq\n"
    return header + "".join(f",A{well:02},SYBR,{row}\n" for well, row in enumerate(rows, start=1))


def check(data):
    assert data.X.columns.tolist() == ["ALB", "CRP"]
    assert data.X["ALB"].to_dict() == {"S1": 20.25, "S2": 21.25, "S3": 22.25, "S4": 23.25}
    assert data.X["CRP"][["S1", "S4"]].tolist() == [35.5, 34]
    assert sides_of(data.X["CRP"].to_numpy()).tolist() == [0, HIGH, HIGH, 0]
    assert "These are Ct values" in " ".join(data.notes)
    assert [finding.code for finding in data.findings] == ["beyond-limit"]


EXPORTS = {
    "QuantStudio": quantstudio(wells()),
    "decimal commas": quantstudio(wells()).replace(".", ","),
    "StepOne": quantstudio(wells()).replace("¦CT¦", "¦C\N{CYRILLIC SMALL LETTER TE}¦"),
    "Design and Analysis": quantstudio(wells()).replace(" Name", "").replace("¦CT¦", "¦Cq¦").replace("¦", ","),
    **{f"CFX with {gap!r}": cfx(wells(), gap) for gap in ("NaN", "", "N/A")},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_the_samples_wells_are_averaged(with_sheet, export):
    check(with_sheet(EXPORTS[export]))


def test_a_workbooks_results_are_found(with_sheet, tmp_path):
    preamble = [["Block Type", "96-Well"]] * 44 + [[]]
    with pd.ExcelWriter(tmp_path / "plate.xlsx") as book:
        for name, rows in {"Sample Setup": [HEADER[:5], [1, "false", "S1"]], "Results": results(wells())}.items():
            pd.DataFrame([dict(enumerate(row)) for row in preamble + rows]).to_excel(
                book, sheet_name=name, header=False, index=False
            )
    check(with_sheet(tmp_path / "plate.xlsx"))
    check(with_sheet(tmp_path))


def test_cfxs_biological_sets_are_labels(saved):
    assert read_data(saved(cfx(wells())), "Biological Set Name").y.tolist() == list("aabb")


def test_plates_share_out_samples_and_targets(saved, with_sheet, tmp_path):
    saved(cfx(wells(["S1", "S2"])), "one - Quantification Cq Results.csv")
    saved(cfx(wells(["S1", "S2"])), "one - Quantification Summary.csv")
    saved("Well,Fluor,Target,Content,Sample,End RFU\nA01,SYBR,ALB,Unkn,S1,900\n", "one - End Point Results.csv")
    saved(quantstudio(wells(["S3", "S4"], ["ALB"])), "three.txt")
    saved(quantstudio(wells(["S3", "S4"])), "two.txt")
    check(with_sheet(tmp_path))
    saved(cfx([("S1", "ALB", 27.0), ("S1", "CRP", 30.0)]), "other.csv")
    with pytest.raises(InputError, match="'S1' has the same targets on several plates"):
        with_sheet(tmp_path)
    assert with_sheet(tmp_path, drop_samples=["S1"]).X.index.tolist() == ["S2", "S3", "S4"]


def test_a_target_that_was_not_run_is_missing(with_sheet):
    data = with_sheet(quantstudio(wells(["S1", "S2", "S4"]) + wells(["S3"], ["ALB"])))
    assert np.isnan(data.X.loc["S3", "CRP"])


@pytest.mark.parametrize("third", [None, 29.0])
def test_wells_that_disagree_are_doubted(with_sheet, third):
    data = with_sheet(quantstudio([*wells(), ("S2", "ALB", third)]))
    [doubt] = [finding for finding in data.findings if finding.code == "uneven-wells"]
    assert (doubt.samples, doubt.features) == (("S2",), ("ALB",))
