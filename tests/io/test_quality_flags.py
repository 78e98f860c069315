"""What DIA-NN, Olink and SomaScan say of their own values is applied as their manuals say."""

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, read_data
from arise_jax.io.reading import with_blocks
from arise_jax.io.settings import ReadSettings
from arise_jax.support.findings import Audit

SAMPLES = ["S1", "S2", "S3", "S4"]
CLEAN = pd.DataFrame({"ALB": [5.5, 2, 8, 4], "CRP": [7, 1.25, 3, 9], "IL6": [1.5, 6, 2, 3]}, SAMPLES)
CELLS = [(sample, name, CLEAN.at[sample, name]) for sample in SAMPLES for name in CLEAN]


def without(*cells):
    table = CLEAN.copy()
    for sample, name in cells:
        table.at[sample, name] = np.nan
    return table


def assert_has(data, expected):
    pd.testing.assert_frame_equal(data.X, expected, check_names=False, check_index_type=False, check_column_type=False)


def about(data):
    return {(one.code.value, one.action.value, one.samples, one.features) for one in data.findings}


def olink(flags, columns="SampleQC¦AssayQC", more=""):
    """`flags` has the two cells of QC for a sample, an assay or a pair of them."""
    rows = [
        f"{sample}¦SAMPLE¦OID{name}¦{name}¦{value}¦"
        + (flags.get((sample, name)) or flags.get(sample) or flags.get(name) or "PASS¦PASS")
        for sample, name, value in CELLS
    ]
    return f"SampleID¦SampleType¦OlinkID¦Assay¦NPX¦{columns}\n" + "\n".join(rows) + "\n" + more


@pytest.mark.parametrize("columns", ["SampleQC¦AssayQC", "QC_Warning¦Assay_Warning"])
def test_olinks_failures_go_and_its_warnings_are_told(saved, columns):
    flags = {"S1": "FAIL¦PASS", ("S2", "ALB"): "WARN¦PASS", ("S3", "CRP"): "FAIL¦PASS", "IL6": "PASS¦WARN"}
    file = saved(olink(flags, columns))
    data = read_data(file)
    assert_has(data, without(("S3", "CRP")).drop(index="S1", columns="IL6"))
    assert about(data) == {
        ("quality-flags", "mended", ("S1", "S3"), ("CRP",)),
        ("quality-flags", "mended", (), ("IL6",)),
        ("quality-warnings", "doubted", ("S2",), ("ALB",)),
    }
    accepted = read_data(file, accept=["quality-flags"])
    assert_has(accepted, CLEAN)
    assert accepted.findings[0].accepted


def test_a_clean_file_has_no_finding(saved):
    assert not read_data(saved(olink({}))).findings


def test_a_sample_that_was_run_again_has_the_values_of_its_good_run(saved):
    first_run = "".join(f"S2¦SAMPLE¦OID{name}¦{name}¦99¦FAIL¦PASS\n" for name in CLEAN)
    assert_has(read_data(saved(olink({}, more=first_run))), CLEAN)


def test_a_control_is_no_sample_even_with_a_label(saved, with_sheet):
    text = olink({}, more="SC¦SAMPLE_CONTROL¦OIDALB¦ALB¦3¦PASS¦PASS\n")
    assert_has(with_sheet(text, "id,group\nS1,a\nS2,a\nS3,b\nS4,b\nSC,a\n"), CLEAN)
    assert_has(read_data(saved(text), features=list(CLEAN)), CLEAN)
    assert_has(read_data(saved(olink({}).replace("¦SAMPLE¦", "¦plasma¦"))), CLEAN)


def test_flags_of_samples_that_are_not_in_use_are_not_told(with_sheet):
    assert not with_sheet(olink({"S1": "FAIL¦PASS"}), drop_samples=["S1"]).findings


@pytest.mark.parametrize(("failed", "is_uneven"), [(range(8), True), (range(16, 24), False)])
def test_failures_that_go_with_the_outcome_are_doubted(saved, failed, is_uneven):
    rows = [
        f"S{n}¦{'ab'[n // 20]}¦OID{name}¦{name}¦{n * len(name) % 7}¦{'FAIL' if n in failed else 'PASS'}"
        for n in range(40)
        for name in ("ALB", "CXCL9")
    ]
    data = read_data(saved("SampleID¦group¦OlinkID¦Assay¦NPX¦SampleQC\n" + "\n".join(rows)), "group")
    assert len(data.X) == 32
    assert ("uneven-loss" in [one.code for one in data.findings]) == is_uneven


def test_a_block_is_checked_too(saved):
    first = read_data(saved("id¦age\nS1¦50\nS2¦41\nS3¦77\nS4¦35\n", "first.txt"), samples_in="rows")
    files = {"olink": saved(olink({"S1": "FAIL¦PASS"}))}
    for accept, n_gaps in [([], 3), (["quality-flags"], 0)]:
        data, _ = with_blocks(first, "first", files, ReadSettings(), Audit(accept))
        assert data.X.isna().sum(axis=1).tolist() == [n_gaps, 0, 0, 0]


def test_new_samples_keep_a_models_features_and_their_own_rows(saved):
    data = read_data(saved(olink({"S1": "FAIL¦WARN", "IL6": "PASS¦WARN"})), features=["ALB", "IL6"])
    assert_has(data, without(("S1", "ALB")).assign(IL6=np.nan)[["ALB", "IL6"]])
    assert about(data) == {("quality-flags", "doubted", (), ("IL6",)), ("quality-flags", "mended", ("S1",), ())}


def test_a_file_in_which_all_fails_says_why(saved):
    with pytest.raises(InputError, match=r"sample QC marks 4 samples.*accept='quality-flags'"):
        read_data(saved(olink(dict.fromkeys(SAMPLES, "FAIL¦PASS"))))


def test_a_wide_olink_file_has_flags_by_panel_and_by_plate(saved):
    text = (
        "run¦1\nNPX data\nPanel¦A¦A¦B¦A¦B¦A¦B\nAssay¦ALB¦CRP¦IL6¦Plate ID¦Plate ID¦QC Warning¦QC Warning\n"
        "OlinkID¦OID1¦OID2¦OID3¦¦¦¦\nS1¦5.5¦7¦1.5¦p¦r¦Pass¦Fail\nS2¦2¦1.25¦6¦p¦r¦Pass¦Pass\n"
        "S3¦8¦3¦2¦q¦r¦Pass¦Pass\nS4¦4¦9¦3¦q¦r¦Pass¦Warning\n\n"
        "Assay warning¦Pass¦Pass¦Pass¦p¦r¦¦\nAssay warning¦Pass¦Warning¦¦q¦¦¦\n"
    )
    data = read_data(saved(text))
    assert_has(data, without(("S1", "IL6"), ("S3", "CRP"), ("S4", "CRP")))
    assert ("quality-warnings", "doubted", ("S4",), ("IL6",)) in about(data)


ADAT = (
    "^HEADER\n^TABLE_BEGIN\n¦¦¦SeqId¦ALB¦CRP¦IL6\n¦¦¦Organism¦Human¦Human¦Mouse\n¦¦¦ColCheck¦PASS¦FLAG¦PASS\n"
    "SampleId¦SampleType¦RowCheck¦¦¦¦\nS1¦Sample¦PASS¦¦5.5¦7¦1.5\nS2¦Sample¦FLAG¦¦2¦1.25¦6\nS3¦Sample¦PASS¦¦8¦3¦2\n"
    "S4¦Calibrator¦PASS¦¦4¦9¦3\n"
)


def test_somascan(saved):
    file = saved(ADAT)
    data = read_data(file)
    assert_has(data, CLEAN.loc[["S1", "S3"], ["ALB", "CRP"]])
    assert [one.action for one in data.findings] == ["doubted", "mended", "mended", "mended"]
    assert "ColCheck" in data.findings[0].found
    assert_has(read_data(file, keep=["IL6"]), CLEAN.loc[["S1", "S3"]])
    assert_has(read_data(file, accept=["quality-flags"]), CLEAN)
    assert_has(read_data(file, features=["IL6"]), without(("S2", "IL6")).loc[:"S3", ["IL6"]])


@pytest.mark.parametrize("ending", ["tsv", "parquet"])
def test_dia_nns_report_is_filtered(tmp_path, ending):
    report = pd.DataFrame(CELLS, columns=["Run", "Protein.Group", "PG.MaxLFQ"]).assign(Decoy=0)
    report[["Q.Value", "Global.Q.Value", "PG.Q.Value", "Global.PG.Q.Value"]] = np.float32([0.01, 0.01, 0.05, 0.01])
    report.loc[report["Protein.Group"] == "IL6", "Global.PG.Q.Value"] = np.float32(0.02)
    report.loc[0, "PG.Q.Value"] = report.loc[4, "Global.Q.Value"] = np.float32(0.06)
    poor_precursor = report.iloc[[1]].assign(**{"Q.Value": np.float32(0.2)})
    decoy = report.iloc[[3]].assign(Decoy=1, **{"PG.MaxLFQ": 77.0})
    report, file = pd.concat([report, poor_precursor, decoy], ignore_index=True), tmp_path / f"report.{ending}"
    if ending == "parquet":
        pytest.importorskip("pyarrow")
        report.to_parquet(file)
    else:
        report.to_csv(file, sep="\t", index=False)
    assert_has(read_data(file), without(("S1", "ALB"), ("S2", "CRP")).drop(columns="IL6"))
    assert_has(read_data(file, accept=["quality-flags"]), CLEAN)
    assert read_data(file, features=["ALB", "IL6"]).X["IL6"].isna().all()
