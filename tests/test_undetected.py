"""Whatever a file calls an undetected value, it ends on the right side, or its sample gets no call."""

import warnings

import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, calibrate_model, load_model, read_data, run_study, save_model
from arise_jax.data.audit.gaps import uneven_gaps
from arise_jax.data.beyond import HIGH, LOW, NO_CT, marked, marks_of
from arise_jax.data.cohort import Cohort
from arise_jax.data.undetected import UNCLEAR, undetected_sides
from tests.exports.cases import case, samples

of_exports = pytest.mark.xdist_group("exports")  # whose models it shares


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return read_data(tmp_path / "table.csv", **options)

    return read


def predicted(model, X):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.predict(X)


def with_words(model, plate, words, read):
    """One sample again and again, with each word in turn in the panel's first feature."""
    rows = plate.iloc[[8] * len(words)][model.required_features].astype(object)
    rows = rows.set_axis(pd.Index([f"s{row}" for row in range(len(words))], name="sample"))
    rows[model.features[0]] = words
    return predicted(model, read(rows.to_csv(), features=model.required_features, accept=["limit-side"]).X)


@pytest.mark.parametrize(
    ("centre", "mark", "is_from_qpcr", "side"),
    [
        *[(28, NO_CT, False, HIGH), (3, NO_CT, False, HIGH), (28, 0, True, HIGH), (3, 0, True, UNCLEAR)],
        *[(28, 0, False, UNCLEAR), (28, LOW, False, LOW), (3, 0, False, LOW), (500, HIGH, False, LOW)],
    ],
)
def test_a_study_knows_its_ct_values_by_their_words_or_their_export(centre, mark, is_from_qpcr, side):
    values = np.random.default_rng(0).normal(centre, 1, (20, 3))
    values[0, 0] = marked(values[0, 0], mark)
    assert undetected_sides(values, is_from_qpcr).tolist() == [side] * 3


@of_exports
@pytest.mark.parametrize(
    ("name", "alike", "unclear"),
    [
        ("survival, difference", [">45", "Undetermined", "<LOD", "ND"], [0, ">ULOQ"]),
        ("plain", [">45", "Undetermined"], [0, "<LOD", "ND"]),
        ("four classes, log", [0, "<LOD", "ND"], ["Undetermined"]),
    ],
)
def test_a_model_reads_each_word_on_its_own_side_or_gives_no_call(read, tmp_path, name, alike, unclear):
    model, plate = case(name)
    save_model(model, tmp_path / "model")
    found = with_words(load_model(tmp_path / "model"), plate, [*alike, *unclear], read)
    scores = found.filter(like="score").to_numpy()
    np.testing.assert_allclose(scores[: len(alike)], scores[[0] * len(alike)], equal_nan=False)
    assert np.isnan(scores[len(alike) :]).all()
    assert found["warning"].str.contains("low or high").tolist() == [False] * len(alike) + [True] * len(unclear)


@of_exports
def test_a_calibration_for_ct_reads_every_word_as_high():
    X, outcomes, _ = samples("normal", 40, seed=2)
    X = 55 - X
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        models = [
            calibrate_model(case("plain").model, X.mask(X > 31.5, float(marked(*word))), outcomes["two"], ct=True)
            for word in [(0.0, LOW), (40.0, NO_CT)]
        ]
    pd.testing.assert_frame_equal(*(predicted(model, X) for model in models))


@of_exports
def test_half_of_a_panel_is_much_however_small():
    familiarity = case("plain").model.familiarity
    assert familiarity.lacks_much(np.array([[1, np.nan], [1, 2]])).tolist() == [True, False]
    assert familiarity.lacks_much(np.array([[1, np.nan, np.nan], [1, 2, np.nan]])).tolist() == [True, False]


def cfx(measure, read):
    wells = [(sample, gene, 20 + sample + len(gene) / 4) for sample in range(12) for gene in ("IL6", "ACTB")]
    rows = [
        f"A{well},SYBR,{gene},Unkn,S{sample}," + (f"{ct},{ct},{ct - 20},{50 - ct}" if well else "NaN,0,0,0")
        for well, (sample, gene, ct) in enumerate(wells)
    ]
    return read("\n".join(["Well,Fluor,Target,Content,Sample,Cq,Cq Mean,ΔCq,SQ Mean", *rows]), measure=measure).X


@pytest.mark.parametrize(("measure", "mark"), [(None, NO_CT), ("Cq Mean", NO_CT), ("ΔCq", NO_CT), ("SQ Mean", LOW)])
def test_an_undetected_well_is_undetected_in_every_column(read, measure, mark):
    assert marks_of(cfx(measure, read).to_numpy()).ravel().tolist() == [mark] + [0] * 23


def test_no_least_level_applies_to_ct_values(read):
    with pytest.raises(InputError, match=r"min_level.* these are Ct values"):
        run_study(cfx(None, read).iloc[1:], np.arange(11) % 2, min_level=30, n_features=1)


@pytest.mark.parametrize("word", ["NF", "N/F", "***", "0.5*"])
def test_the_first_advice_on_any_word_keeps_the_marker(read, word):
    with pytest.raises(InputError, match=r"in all\)\. If it means undetected, write <LOD.*missing="):
        read(f"sample,group,A,B\nS1,a,{word},1\nS2,a,2.5,2\nS3,b,3.5,4\nS4,b,1,5\n", label="group")


def test_gaps_of_one_class_in_one_feature_may_mean_undetected():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    values = np.where(rng.random((40, 300)) < 0.1, np.nan, rng.normal(size=(40, 300)))
    assert not list(uneven_gaps(Cohort.of(values, y)))
    values[y == 0, 7] = np.nan
    [finding] = uneven_gaps(Cohort.of(values, y))
    assert (finding.features, "may mean undetected" in finding.message) == (("x7",), True)
    values[y == 0, :200] = np.nan
    [finding] = uneven_gaps(Cohort.of(values, y))
    assert "quality" in finding.message


def test_a_profile_without_counts_is_missing_and_not_zero(tmp_path):
    taxa = "".join(f"30.00\t{30 + taxon}\t30\tS\t{taxon + 5}\tGenus {'abc'[taxon]}\n" for taxon in range(3))
    for name, text in {"S1": "", "S2": taxa, "S3": taxa}.items():
        (tmp_path / f"{name}.kreport").write_text("10.00\t700\t700\tU\t0\tunclassified\n" + text)
    for features in ([], ["Genus a", "Genus b", "Genus z"]):
        data = read_data(tmp_path, features=features)
        assert data.X.isna().sum(axis=1).tolist() == [3, 0, 0]
        assert [one.samples for one in data.findings if one.code == "no-counts"] == [("S1",)]
    with pytest.raises(InputError, match="no counts"):
        read_data(tmp_path / "S1.kreport", features=["Genus a"])


def test_a_folder_of_two_ranks_names_them(tmp_path):
    header = "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\n"
    for name, rank in {"S1": "G", "S2": "S", "S3": "S"}.items():
        rows = "".join(f"Taxon {rank}{taxon}\t{taxon}\t{rank}\t5\t1\t6\n" for taxon in range(3))
        (tmp_path / f"{name}.bracken").write_text(header + rows)
    with pytest.raises(InputError, match=r"S1\.bracken is at genus level; S3\.bracken is at species level"):
        read_data(tmp_path)
