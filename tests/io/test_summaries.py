"""Summaries are no samples and bookkeeping is no feature, but a name alone costs no sample or feature its place."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from arise_jax import read_data

SAMPLES = [f"{group}_{number}" for group in ("ctrl", "case") for number in (1, 2, 3, 4)]
GENES = [f"G{number}" for number in range(12)]
BY_NAME = {"label_pattern": "(ctrl|case)"}


def levels(seed=0):
    """A row for each sample."""
    return pd.DataFrame(np.random.default_rng(seed).lognormal(5, 0.4, (8, 12)).round(2), SAMPLES, GENES)


def summaries(X):
    ctrl, case = X.iloc[:4], X.iloc[4:]
    made = {
        "Mean ctrl": ctrl.mean(),
        "case_mean": case.mean(),
        "ctrl StDev": ctrl.std(),
        "SD case": case.std(),
        "medianCase": case.median(),
        "%CV ctrl": 100 * ctrl.std() / ctrl.mean(),
        "SEM (case)": case.sem(),
        "Sum ctrl": ctrl.sum(),
        "Max": X.max(),
        "case/ctrl": case.mean() / ctrl.mean(),
        "log2FC case vs ctrl": np.log2(case.mean() / ctrl.mean()),
        "p-value case vs ctrl": stats.ttest_ind(case, ctrl).pvalue,
        "Total": X.sum(),
    }
    return pd.DataFrame(made).T.round(3)


@pytest.fixture
def read(tmp_path):
    def read(table, first="sample", **options):
        table.rename_axis(first).to_csv(tmp_path / "table.csv")
        return read_data(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize("layout", ["rows", "columns", "long"])
def test_summaries_of_groups_are_no_samples(read, layout):
    X = levels()
    table = pd.concat([X, summaries(X)])
    if layout == "long":
        table = table.melt(var_name="gene", ignore_index=False)
    data = read(table.T, "gene", **BY_NAME) if layout == "columns" else read(table, **BY_NAME)
    assert data.X.equals(X)
    assert "'Mean ctrl'" in " ".join(data.notes)


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_a_summary_needs_no_known_name(read, layout):
    X = levels()
    ctrl, case = X.iloc[:4], X.iloc[4:]
    odd = {"Mittelwert ctrl": ctrl.mean(), "Somme case": case.sum(), "case-ctrl": case.mean() - ctrl.mean()}
    odd["ctrl IQR"] = ctrl.quantile(0.75) - ctrl.quantile(0.25)
    for made in (odd, {"ctrl_5": ctrl.mean(), "case_5": case.median()}):
        table = pd.concat([X, pd.DataFrame(made).T.round(3)])
        assert (read(table.T, "gene", **BY_NAME) if layout == "columns" else read(table, **BY_NAME)).X.equals(X)


def test_a_copy_of_the_middle_sample_and_a_pool_that_was_measured_are_samples(read):
    X = levels().mul([1, 10, 100, 1, 1, 1, 1, 1], axis=0).round(2)
    X.loc["ctrl_4"], X.loc["case mix"] = X.loc["ctrl_2"], (X.iloc[4:].mean() * np.linspace(0.99, 1.01, 12)).round(2)
    assert len(read(X.T, "gene", **BY_NAME).X) == 9


def test_bookkeeping_of_the_laboratory_is_no_feature(read):
    X = levels().rename(columns={"G0": "RIN", "G1": "Barcode no", "G2": "A260/280", "G3": "RIN1", "G4": "rin"})
    assert read(X, **BY_NAME).X.equals(X.iloc[:, 3:])


def test_a_mean_that_cannot_be_recomputed_is_believed_unless_it_is_kept(read):
    table = pd.concat([levels(), levels(1).iloc[:4].mean().to_frame("Mean ctrl").T]).T
    assert read(table, "gene", **BY_NAME).X.index.tolist() == SAMPLES
    assert read(table, "gene", keep=["Mean ctrl"], **BY_NAME).X.index.tolist() == [*SAMPLES, "Mean ctrl"]


def test_summaries_from_before_a_normalisation_are_no_samples(read):
    table = pd.concat([levels(), summaries(levels(1)).drop("Max")])
    assert read(table.T.assign(logFC=0.5, t=2.5, B=-1.5), "gene", **BY_NAME).X.equals(levels())


def test_the_means_of_groups_may_share_a_name_or_have_it_as_their_label(read):
    table = levels().assign(group=[*"aaaabbbb"])
    means = table.groupby("group").mean()
    for rows in (means.reset_index().set_axis(["Mean"] * 2), means.assign(group="Mean")):
        assert read(pd.concat([table, rows]), "", label="group").X.equals(levels())


@pytest.mark.parametrize("name", ["Mean", "Average ctrl", ""])
def test_a_mean_with_a_label_is_no_sample(read, name):
    X = levels()
    table = pd.concat([X, X.iloc[:4].mean().round(1).to_frame(name).T])
    table.insert(0, "group", [*["ctrl"] * 4, *["case"] * 4, "ctrl"])
    assert read(table, label="group").X.equals(X)


@pytest.mark.parametrize("kind", ["levels", "sparse", "tight"])
def test_patients_with_the_names_of_summaries_stay(read, kind):
    names = ["Total-3", "Max", "Min", "SD", "Mean", "CV 12", "Median-2", "Total"]
    X = pd.concat([levels(1).set_axis(names), levels()])
    X = {"levels": X, "sparse": (X > 250).astype(float), "tight": (8 + X / 1e4).round(2)}[kind]
    assert read(X.assign(group=["a", "b"] * 8), label="group").X.equals(X)


def test_a_total_includes_the_patient_who_is_called_so(read):
    X = levels().rename(index={"case_4": "Total-3"})
    table = pd.concat([X, X.sum().to_frame("Sum of all").T]).assign(group=[*"aaaabbbb", "b"])
    assert read(table, label="group").X.equals(X)


def test_samples_of_stable_disease_stay(read):
    X = levels().set_axis(["SD_a", "SD_b", *(f"{group}_{letter}" for group in ("PD", "CR") for letter in "abc")])
    table = X.T.assign(PD_mean=X.iloc[2:5].mean())
    assert read(table, "gene", label_pattern="(SD|PD|CR)").X.equals(X)


@pytest.mark.parametrize("turned", [False, True])
def test_summaries_of_features_go_and_features_of_such_names_stay(read, turned):
    names = ["SUM1", "MAX", "sd", "SUM", "Mean", "P", "Total protein"]
    X = levels().rename(columns=dict(zip(GENES, names, strict=False)))
    X["Total cholesterol"] = X.sum(axis=1).round(2)
    table = X.assign(**{"Total reads": X.sum(axis=1), "Average": X.mean(axis=1), "StDev": X.std(axis=1)})
    data = read(table.T, "gene", **BY_NAME) if turned else read(table, **BY_NAME)
    assert data.X.equals(X)
    assert "'Total reads', 'Average', 'StDev'" in " ".join(data.notes)


SURVIVAL = "sample,months,status,A,B\n{}P1,4,dead,1.5,2\nP2,13,alive,2,4\nP3,9,dead,3,7\nP4,2,alive,1,1\n{}"


@pytest.mark.parametrize(
    ("top", "foot"),
    [
        (",-,,-,-\n", ""),
        ("unit,months,,g/L,%\n", ""),
        ("-,-,-,-,-\n", ""),
        ("", "Total,28,,7.5,14\n"),
        ("", "Total,28,,,\n"),
        ("Total,28,,7.5,14\n", ""),
        ("", "Mean,7,,1.9,3.5\nSD,4.97,,0.85,2.65\nn,4,,4,4\n"),
    ],
)
@pytest.mark.parametrize("is_sheet", [False, True])
def test_units_and_totals_are_skipped_in_a_table_and_in_a_sheet(saved, top, foot, is_sheet):
    file = saved(SURVIVAL.format(top, foot))
    matrix = saved("sample,C,D\nP1,1,5\nP2,3,2\nP3,2,2\nP4,7,1\nTotal,13,10\n", "matrix.csv") if is_sheet else file
    data = read_data(matrix, samples=file if is_sheet else None, time="months", event="status")
    assert data.y["months"].to_dict() == {"P1": 4, "P2": 13, "P3": 9, "P4": 2}
    assert any(note.startswith("Sample sheet: Left out" if is_sheet else "Left out") for note in data.notes)


def test_mothurs_bookkeeping_is_no_feature(read):
    X = levels().round()
    table = X.reset_index(names="Group").set_axis([0.03] * 8)
    table.insert(1, "numOtus", 12)
    assert read(table, "label", **BY_NAME).X.equals(X)


def test_quality_tags_are_no_features_but_a_measured_substance_is(read):
    X = levels().rename(columns={"G0": "Gluconolactone"})
    tags = {"High_lactate": [0, 1] * 4, "Low glutamine / high glutamate": np.nan, "QC flag": [1, *[0] * 7]}
    data = read(X.assign(**tags, **{"lib.size": 1e6 + X["G1"]}), **BY_NAME)
    assert data.X.equals(X)
    assert "'High_lactate'" in " ".join(data.notes)
