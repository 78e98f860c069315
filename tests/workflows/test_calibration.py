"""Moving a model to a new site or assay. All data are simulated, with five markers among 40 features."""

import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from arise_jax import (
    FindingWarning,
    InputError,
    PairErrorSelector,
    calibrate_model,
    load_model,
    run_study,
    save_model,
    validate_model,
)
from arise_jax.cli import app
from arise_jax.workflows.calibration.output import marker_table
from tests.data import one_split
from tests.exports.programs import needs_r, read_results, rscript, script_for

pytestmark = [pytest.mark.xdist_group("calibration"), pytest.mark.usefixtures("_estimate_only", "_one_figure")]

GENES = [f"g{number}" for number in range(40)]
MARKERS, HOUSEKEEPING = GENES[:5], GENES[-2:]
LEVELS = np.random.default_rng(0).uniform(6, 13, len(GENES))
LEVELS[:5] = 6, 8, 9, 11, 13
KNOWN, CONTROLS, OTHERS = slice(0, 10), slice(0, 10, 2), slice(40, None)


def cohort(seed, n=80):
    """Logarithms, in which three markers rise in the cases and two fall; and the classes, which alternate."""
    rng = np.random.default_rng(seed)
    y = pd.Series(np.tile(["control", "case"], n // 2), [f"s{seed}_{number}" for number in range(n)], name="status")
    noise = rng.normal(size=(n, len(GENES))) * np.where(np.isin(GENES, HOUSEKEEPING), 0.1, 1)
    X = pd.DataFrame(LEVELS + noise, y.index, GENES)
    X[MARKERS] += np.outer(y == "case", [2, 2, 2, -2, -2])
    return X, y


def loaded(X, seed=0):
    """Each sample holds another amount of material."""
    return X.add(np.random.default_rng(seed).normal(0, 1.5, len(X)), axis=0)


def as_counts(X):
    return (2 ** loaded(X)).round()


def study(X, y, **settings):
    if "sites" not in settings:
        settings["folds"] = one_split(X)
    settings.setdefault("selector", PairErrorSelector(n_features=5))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FindingWarning)
        return run_study(X, y, compare=False, learning_curve=False, progress=False, **settings).model


@cache
def model_of(kind):
    X, y = cohort(1)
    sites = np.repeat(["north", "south"], 40)
    return {
        "logarithms": lambda: study(X, y),
        "log-cpm": lambda: study(as_counts(X), y),
        "clr": lambda: study(as_counts(X), y, transform="clr"),
        "references": lambda: study(as_counts(X), y, transform="log", reference=HOUSEKEEPING),
        "sites": lambda: study(X.add(3.0 * (sites == "north"), axis=0), y, sites=sites),
        "ct": lambda: study(38 - X, y),
    }[kind]()


def calibrated(model, X, y, rows=KNOWN, **settings):
    """The new model, and the codes of its findings."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", FindingWarning)
        local = calibrate_model(model, X.iloc[rows], y.iloc[rows], **settings)
    return local, [one.message.args[0].code for one in heard]


def accuracy(model, X, y, **more):
    """On samples that did not calibrate. Any warning, and so any sample without a call, fails the test."""
    more = {name: table.iloc[OTHERS] for name, table in more.items()}
    return (model.predict(X.iloc[OTHERS], **more)["predicted"] == y.iloc[OTHERS]).mean()


X_NEW, Y_NEW = cohort(2, 240)
ASSAYS = {
    "logarithms": (0.6 * X_NEW[MARKERS] - 4, {}),
    "intensities": (1000 * 2 ** X_NEW[MARKERS], {}),
    "counts with references": (as_counts(X_NEW)[MARKERS + HOUSEKEEPING], {"reference": HOUSEKEEPING}),
    "ct": (38 - X_NEW[MARKERS], {"ct": True}),
    "ct with references": (38 - loaded(X_NEW)[MARKERS + HOUSEKEEPING], {"ct": True, "reference": HOUSEKEEPING}),
}


@pytest.mark.parametrize("rows", [KNOWN, CONTROLS], ids=["both classes", "controls"])
@pytest.mark.parametrize("assay", ASSAYS)
@pytest.mark.parametrize("kind", ["log-cpm", "clr", "references", "sites"])
def test_any_model_moves_to_any_assay(kind, assay, rows, tmp_path):
    X, settings = ASSAYS[assay]
    local, _ = calibrated(model_of(kind), X, Y_NEW, rows, accept="no-reference", **settings)
    assert set(local.required_features) == set(X.columns)
    assert accuracy(local, X, Y_NEW) > 0.88
    save_model(local, tmp_path / "model.json")
    pd.testing.assert_frame_equal(load_model(tmp_path).predict(X.iloc[[50]]), local.predict(X).iloc[[50]])


@pytest.mark.parametrize("kind", ["log-cpm", "clr", "references"])
def test_the_studys_preparation_stays_where_the_data_allow_it(kind):
    model, X = model_of(kind), as_counts(X_NEW + np.linspace(-1, 1, len(GENES)))
    local, codes = calibrated(model, X, Y_NEW)
    assert (local.transform, local.reference_features, codes) == (model.transform, model.reference_features, [])
    assert local.required_features == model.required_features
    assert accuracy(local, X, Y_NEW) > 0.9


def test_counts_are_measured_against_their_total_if_there_is_one():
    X = as_counts(X_NEW)
    local, codes = calibrated(model_of("logarithms"), X, Y_NEW)
    assert (local.transform, codes) == ("log-cpm", ["other-assay"])
    assert accuracy(local, X, Y_NEW) > 0.9
    assert calibrated(model_of("log-cpm"), X[GENES[:30]], Y_NEW)[0].required_features == GENES[:30]
    assert calibrated(model_of("log-cpm"), X[MARKERS], Y_NEW)[1] == ["no-reference", "other-assay"]


def test_intensities_that_may_be_negative_get_no_logarithm():
    X = 30 * (X_NEW - X_NEW[:20].min()) + 1
    local, _ = calibrated(model_of("logarithms"), X, Y_NEW, slice(0, 20))
    assert (X[MARKERS] < 0).any(axis=None)
    assert accuracy(local, X, Y_NEW) > 0.9


@needs_r
def test_the_script_of_a_calibrated_model_takes_ct(tmp_path):
    X, settings = ASSAYS["ct with references"]
    local, _ = calibrated(model_of("log-cpm"), X, Y_NEW, **settings)
    X.to_csv(tmp_path / "plate.csv")
    results = read_results(rscript(script_for(local, tmp_path), "plate.csv", folder=tmp_path).stdout)
    np.testing.assert_allclose(results["p_case"].astype(float), local.predict(X)["p_case"], atol=1e-9)


def test_a_scorecard_for_ct_is_in_delta_ct():
    X, settings = ASSAYS["ct with references"]
    local, _ = calibrated(model_of("logarithms"), X, Y_NEW, **settings)
    delta = X[MARKERS].sub(X[HOUSEKEEPING].mean(axis=1), axis=0)
    by_hand = sum(np.interp(delta[name], own["value"], own["points"]) for name, own in local.points.groupby("feature"))
    np.testing.assert_allclose(local.predict(X)["score"], by_hand, atol=1e-9)
    assert "Ct values" in local.describe().sentences


@pytest.mark.parametrize("rows", [KNOWN, CONTROLS])
@pytest.mark.parametrize("offset", [38, 10], ids=["ct", "delta ct"])
def test_ct_values_are_refused_without_the_flag(rows, offset):
    with pytest.raises(InputError, match="give `ct`"):
        calibrated(model_of("logarithms"), offset - X_NEW, Y_NEW, rows)


def test_high_logarithms_that_run_the_studys_way_are_no_ct_values():
    assert accuracy(calibrated(model_of("logarithms"), X_NEW + 15, Y_NEW)[0], X_NEW + 15, Y_NEW) > 0.9


def test_values_of_unknown_direction_stop_only_if_they_are_plainly_like_ct():
    X = X_NEW[MARKERS] - X_NEW[MARKERS].iloc[CONTROLS].mean() + [1, -1, 0, -1, 1]
    assert calibrated(model_of("logarithms"), X + 19, Y_NEW, CONTROLS)[1] == ["ct-values"]
    assert calibrated(model_of("logarithms"), X + 28, Y_NEW)[1] == []
    assert calibrated(model_of("logarithms"), X_NEW + 18, Y_NEW, CONTROLS)[1] == []
    with pytest.raises(InputError, match="look like Ct values"):
        calibrated(model_of("logarithms"), X + 28, Y_NEW, CONTROLS)


def test_outcomes_that_lean_forwards_are_enough_to_go_on():
    X = X_NEW[MARKERS].iloc[KNOWN]
    X = 28 + X - X.groupby(Y_NEW).transform("mean") + 0.08 * np.outer(Y_NEW[KNOWN] == "case", [1, 1, 1, -1, -1])
    X += [1, -1, 0, -1, 1]
    assert {"ct-values", "weak-panel"} <= set(calibrated(model_of("logarithms"), X, Y_NEW)[1])


@pytest.mark.parametrize("ct", [False, True])
@pytest.mark.parametrize("rows", [KNOWN, CONTROLS])
def test_a_study_of_ct_values_is_not_mirrored(rows, ct):
    local, _ = calibrated(model_of("ct"), 40 - X_NEW, Y_NEW, rows, ct=ct)
    assert accuracy(local, 40 - X_NEW, Y_NEW) > 0.88


def test_a_calibrated_model_is_calibrated_again():
    first, _ = calibrated(model_of("sites"), 38 - X_NEW, Y_NEW, ct=True)
    for X in (41 - X_NEW, X_NEW):
        second, _ = calibrated(first, X, Y_NEW, slice(10, 20))
        assert accuracy(second, X, Y_NEW) > 0.9
        assert "calibrated again" in second.describe().sentences


@pytest.mark.parametrize(
    ("assay", "wrong"),
    [
        ("logarithms", lambda X: 2 ** (X + 4)),
        ("intensities", np.log2),
        ("intensities", lambda X: X / 1000),
        ("ct", lambda X: 38 - X),
        ("ct", lambda X: X - 22),
    ],
)
def test_the_guards_are_those_of_the_new_assay(assay, wrong):
    X, settings = ASSAYS[assay]
    local, _ = calibrated(model_of("logarithms"), X, Y_NEW, CONTROLS, **settings)
    with pytest.warns(FindingWarning, match="off the training scale"):
        assert local.predict(wrong(X))["predicted"].isna().mean() > 0.9


def test_faulty_markers_are_named():
    X = X_NEW.assign(g0=7.0, g1=20 - X_NEW["g1"])
    with pytest.warns(FindingWarning) as heard:
        local = calibrate_model(model_of("logarithms"), X.iloc[:30], Y_NEW.iloc[:30])
    named = {one.message.args[0].code: one.message.args[0].features for one in heard}
    assert named == {"backwards-markers": ("g1",), "flat-markers": ("g0",)}
    assert not local.points.query("feature == 'g0'")["points"].any()
    states = marker_table(local).set_index("feature")["state"]
    assert states[["g0", "g1", "g2"]].tolist() == ["flat", "backwards", "runs as in the study"]


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_dead_wells_are_flat_although_the_references_vary(jitter):
    X, settings = ASSAYS["ct with references"]
    dead = 40 + jitter * np.random.default_rng(0).normal(size=len(X))
    assert calibrated(model_of("logarithms"), X.assign(g0=dead), Y_NEW, **settings)[0].calibration.flat == ["g0"]
    with pytest.raises(InputError, match="5 of the panel's 5 features are missing or hardly vary"):
        calibrated(model_of("logarithms"), X.assign(**dict.fromkeys(MARKERS, dead)), Y_NEW, **settings)


@pytest.mark.parametrize(("kind", "count", "flat"), [("log-cpm", 1, ["g0"]), ("clr", 1, ["g0"]), ("clr", 0, [])])
def test_a_constant_count_is_flat_although_the_depth_varies(kind, count, flat):
    assert calibrated(model_of(kind), as_counts(X_NEW).assign(g0=count), Y_NEW)[0].calibration.flat == flat


def test_lines_stay_only_where_the_study_found_no_sites_to_differ_and_the_report_says_so(tmp_path):
    local, _ = calibrated(model_of("logarithms"), *cohort(1), slice(0, 80), out=tmp_path)
    assert "no feature's line was moved" in local.describe().sentences
    assert "The scorecard was not moved" in (tmp_path / "report.html").read_text("utf-8")
    assert model_of("sites").standardises_sites
    for start in range(0, 40, 10):
        local, _ = calibrated(model_of("sites"), X_NEW + 1, Y_NEW, slice(start, start + 10, 2))
        assert "line was moved to the new scale" in local.describe().sentences
        assert accuracy(local, X_NEW + 1, Y_NEW) > 0.9


@pytest.mark.parametrize(
    ("X", "y", "settings", "message"),
    [
        (X_NEW, Y_NEW.map({"case": "control", "control": "case"}), {}, "runs backwards.*swapped"),
        (X_NEW, Y_NEW.sort_values().set_axis(Y_NEW.index), {"rows": slice(None)}, "does not follow the outcome"),
        (X_NEW, Y_NEW, {"ct": True}, "leave out `ct`"),
        (X_NEW.assign(g0=1.5, g1=np.nan, g2=0.0, g3=2.0), Y_NEW, {}, "hardly vary"),
        (X_NEW, Y_NEW, {"rows": slice(0, 3)}, "at least 5 patients, but there are 3"),
        (X_NEW, Y_NEW, {"groups": [1, 2] * 5}, "but there are 2"),
        (X_NEW, Y_NEW.replace("case", "ill"), {}, "but not 'ill'"),
        (X_NEW, Y_NEW.mask(Y_NEW.index == "s2_3"), {}, "missing.*s2_3"),
        (X_NEW.drop(columns="g2"), Y_NEW, {}, "lack 1 of the panel's 5 features: 'g2'"),
        (X_NEW, Y_NEW, {"reference": "ACTB"}, "'ACTB', which the data lack"),
        (X_NEW - 9, Y_NEW, {"transform": "log"}, "negative"),
        (2 ** loaded(X_NEW - LEVELS) / 3, Y_NEW, {"reference": HOUSEKEEPING}, "transform='log'"),
        (X_NEW.to_numpy(), Y_NEW, {}, "DataFrame"),
    ],
)
def test_refusals(X, y, settings, message):
    settings = dict(settings)
    rows = settings.pop("rows", KNOWN)
    with pytest.raises(InputError, match=message):
        calibrate_model(model_of("logarithms"), X[rows], y[rows], **settings)


def test_the_studys_references_are_asked_for():
    with pytest.raises(InputError, match=r"against 'g38', 'g39'.*`reference`"):
        calibrated(model_of("references"), as_counts(X_NEW)[MARKERS], Y_NEW)


def test_a_model_of_an_earlier_format_is_refused():
    with pytest.raises(InputError, match="Run its study again"):
        calibrate_model(load_model(Path(__file__).with_name("model_format_1.json")), X_NEW, Y_NEW)


def test_repeats_codes_and_empty_samples_change_nothing():
    plain, _ = calibrated(model_of("logarithms"), X_NEW + 3, Y_NEW)
    rows = [*range(10), 0, 1, 10]
    X = X_NEW + 3
    X.iloc[10] = -999
    local, codes = calibrated(model_of("logarithms"), X, Y_NEW, rows)
    assert set(codes) == {"repeats", "missing-codes", "panel-missing"}
    pd.testing.assert_frame_equal(local.points, plain.points)
    assert "12 samples of known outcome, from 10 patients" in local.describe().sentences
    as_given, _ = calibrated(model_of("logarithms"), X, Y_NEW, rows, accept="repeats")
    assert "12 samples of known outcome (case: 6, control: 6)" in as_given.describe().sentences


@pytest.mark.parametrize("ct", [False, True])
def test_a_batch_is_dropped_and_covariates_and_clinical_predictors_stay(ct):
    def with_ages(X, seed):
        table = pd.DataFrame({"age": np.random.default_rng(seed).uniform(20, 80, len(X))}, X.index)
        return X.add(np.outer((table["age"] - 50) / 12, [1, 1, 1, -1, -1] + [0] * 35)), table

    X, y = cohort(1)
    X, ages = with_ages(X, 0)
    weights = pd.DataFrame({"weight": np.random.default_rng(3).normal(70, 9, len(X_NEW))})
    batch = np.repeat([0, 1], 40)
    model = study(X.add(batch, axis=0), y, batch=batch, covariates=ages, clinical=weights[:80].to_numpy())
    X, ages = with_ages(X_NEW, 1)
    X = 36 - X if ct else 3 * X + 100
    with pytest.raises(InputError, match="adjusts for 'age'"):
        calibrated(model, X, Y_NEW, ct=ct)
    # The known samples are all older than most.
    rows = np.flatnonzero(ages["age"] > 60)[:12]
    local, _ = calibrated(model, X, Y_NEW, rows, ct=ct, covariates=ages.iloc[rows])
    assert (local.batch_name, local.covariate_names, local.clinical_names) == (None, ["age"], model.clinical_names)
    assert accuracy(local, X, Y_NEW, covariates=ages) > 0.88


@pytest.mark.parametrize("outcome", ["survival", "continuous"])
def test_graded_outcomes(outcome):
    def graded(seed, n):
        rng = np.random.default_rng(seed)
        level = rng.normal(size=n)
        X = pd.DataFrame(LEVELS + rng.normal(size=(n, 40)), columns=GENES)
        X[MARKERS] += np.outer(level, [1.5, 1.5, 1.5, -1.5, -1.5])
        time = rng.exponential(np.exp(-2 * level))
        return X, pd.Series(level) if outcome == "continuous" else pd.DataFrame(
            {"dead": time < 3, "t": time.clip(0, 3)}
        )

    model, (X, y) = study(*graded(0, 80), outcome=outcome, selector=None, n_features=5), graded(1, 200)
    local, _ = calibrated(model, 38 - X, y, slice(0, 30), ct=True)
    own, moved = model.predict(X)["score"], local.predict(38 - X)["score"]
    assert (own - moved).abs().mean() < 0.25
    with pytest.raises(InputError, match=r"about (29|30) times" if outcome == "survival" else "other units"):
        calibrated(model, X, y.assign(t=y["t"] * 30) if outcome == "survival" else y * 30, slice(0, 30))


def test_validation_knows_the_samples_of_the_calibration_and_of_the_study(tmp_path):
    X, y = cohort(1)
    save_model(calibrated(model_of("logarithms"), X_NEW, Y_NEW)[0], tmp_path / "model.json")
    with pytest.warns(FindingWarning, match="12 samples of 42"):
        validate_model(load_model(tmp_path), pd.concat([X[:2], X_NEW[:40]]), pd.concat([y[:2], Y_NEW[:40]]))


def test_the_file_holds_no_known_samples_value(tmp_path):
    save_model(calibrated(model_of("logarithms"), X_NEW + 3, Y_NEW, CONTROLS)[0], tmp_path / "model.json")
    numbers = []
    json.loads((tmp_path / "model.json").read_text("utf-8"), parse_float=lambda text: numbers.append(float(text)))
    assert np.abs(np.subtract.outer(numbers, (X_NEW[MARKERS] + 3).iloc[CONTROLS].to_numpy())).min() > 1e-7


def test_the_command_and_its_folder(tmp_path, monkeypatch):
    def run(command, status=0):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code == status, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    Path("study").mkdir()
    Path("study/panel.tsv").touch()
    save_model(model_of("sites"), "study/model.json")
    X = (38 - loaded(X_NEW)).assign(g0=lambda X: X[HOUSEKEEPING].mean(axis=1) + 3)
    X.iloc[CONTROLS].assign(status="control").T.to_csv("known.csv")
    X.iloc[OTHERS].assign(status=Y_NEW).to_csv("others.csv")
    command = "calibrate study known.csv --label status --reference g38 --reference g39"

    assert "--ct" in run(f"{command} --out local", 2)
    assert not Path("local").exists()
    assert "holds a study" in run(f"{command} --ct --out study --overwrite", 2)
    assert "'g0' was flat" in run(f"{command} --ct --out local")
    assert {"model.json", "report.html", "findings.tsv", "points.tsv"} <= {one.name for one in Path("local").iterdir()}
    assert "&#39;g0&#39; was flat" in Path("local/report.html").read_text("utf-8")
    assert "Balanced accuracy 0.9" in run("predict local others.csv --label status")

    assert "not empty" in run(f"{command} --ct --out local", 2)
    assert "is an input" in run("calibrate local known.csv --label status --out local --overwrite", 2)
    assert "would be lost" in run("validate local others.csv --label status --out local --overwrite", 2)
    run(f"{command} --ct --out local --overwrite")
    Path("local/points.tsv").write_text("mine")
    assert "has been changed" in run(f"{command} --ct --out local --overwrite", 2)
