"""The QC samples of a file are found, whatever keeps them from the study."""

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, read_data

PATIENTS, QC = [f"p{number}" for number in range(12)], ["i3", "i6", "i9", "i12"]


def read(folder, names=QC, kind="QC", listed=True, **options):
    samples = [*PATIENTS, *names, "Blank_1", "Blank_2"]
    X = pd.DataFrame(np.random.default_rng(0).lognormal(5, 1, (len(samples), 6)), pd.Index(samples, name="sample"))
    X.add_prefix("m").to_csv(folder / "matrix.csv")
    sheet = pd.DataFrame({"group": ["case", "control"] * 6 + [kind] * len(names) + ["blank"] * 2}, X.index)
    (sheet if listed else sheet.loc[PATIENTS]).to_csv(folder / "sheet.csv")
    data = read_data(folder / "matrix.csv", "group", samples=folder / "sheet.csv", **options)
    if data.qc_samples is not None:
        np.testing.assert_allclose(data.qc_samples, X.loc[data.qc_samples.index])
    return data


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"classes": ["case", "control"]},
        {"where": ["group != QC"]},
        {"drop_samples": ["i*"]},
        {"kind": "Pooled QC"},
        {"kind": "LTR", "qc_samples": ["LTR"]},
        {"listed": False, "qc_samples": ["i*"]},
    ],
)
def test_qc_samples_are_kept_aside_and_blanks_are_none(tmp_path, options):
    assert read(tmp_path, **options).qc_samples.index.tolist() == QC


def test_their_names_serve_where_the_sheet_lacks_them(tmp_path):
    names = ["run1_QC_01", "run1_QC_02", "Pool3"]
    assert read(tmp_path, [*names, "QC_blank", "Liverpool4"], listed=False).qc_samples.index.tolist() == names


def test_a_patient_is_no_qc_sample_by_name_alone(tmp_path):
    assert read(tmp_path, ["pool1", "pool2", "pool3"], kind="case").qc_samples is None


def test_those_that_the_user_names_leave_the_study_and_a_dropped_one_does_not_count(tmp_path):
    data = read(tmp_path, kind="LTR", qc_samples=["LTR"], drop_samples=["i6"])
    assert (set(data.y), data.qc_samples.index.tolist()) == ({"case", "control", "blank"}, ["i3", "i9", "i12"])
    with pytest.raises(InputError, match="qc_samples='SR' matches no"):
        read(tmp_path, qc_samples=["SR"])
