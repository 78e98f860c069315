"""model.json is the file that users share. What is known of single samples belongs in the files beside it."""

import functools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from arise_jax import APDHEClassifier, InputError, KNNClassifier, load_model, save_model, validate_model
from arise_jax.compute.runtime import Runtime
from arise_jax.data.splits import OuterFold, Split
from arise_jax.evaluation.entrants import AllFeatures
from arise_jax.evaluation.preparation import Preparation, WithinSites
from arise_jax.evaluation.procedure import Procedure, Selection
from arise_jax.evaluation.running.jobs import Job, run_jobs
from arise_jax.io.models import storage
from arise_jax.learners.discriminant import DiscriminantLearner
from arise_jax.learners.ensemble import EnsembleLearner, OwnLearner
from arise_jax.learners.logistic import LogisticLearner
from arise_jax.learners.score import ScoreLearner
from arise_jax.learners.training import Training
from arise_jax.selection.constraints import Constraints
from arise_jax.support.cautions import collecting
from arise_jax.workflows.study.assay import AssaySettings
from arise_jax.workflows.study.audit import OutcomeSettings, SampleColumns, Wishes, audited_cohort
from tests.released.cases import counts

RELEASED = Path(__file__).parents[1] / "released/models"
MODEL, DIGESTS, VALUES = "model.json", "model.sample_digests.json", "model.patient_values.json"


def enough_samples(outcome):
    """With so many, every curve of the model has all the knots that it can get."""
    return 201 if outcome == "classes" else 1301


def ensemble(**pool):
    return EnsembleLearner.of(APDHEClassifier(pool, cv=2, min_members=len(pool), max_members=len(pool)))


LEARNERS = {
    "logistic": LogisticLearner(),
    "discriminant": DiscriminantLearner(),
    "ensemble": ensemble(
        near=KNeighborsClassifier(), ours=KNNClassifier(), svm=SVC(), tree=DecisionTreeClassifier(), bayes=GaussianNB()
    ),
    "own pool": ensemble(near=make_pipeline(StandardScaler(), KNeighborsClassifier()), bayes=GaussianNB()),
    "own": OwnLearner.of(SVC()),
    "score": ScoreLearner(),
}
LINEAR = [("discriminant", "classes"), ("score", "survival"), ("score", "continuous")]
CASES = [
    *((learner, outcome, more) for learner, outcome in LINEAR for more in ("nothing", "covariates", "sites")),
    ("logistic", "classes", "covariates"),
    ("ensemble", "classes", "nothing"),
    ("own pool", "classes", "nothing"),
    ("own", "classes", "nothing"),
]


def samples(n, seed=0):
    """Four features, one skewed, one sparse and one with an outlier; and all else that a study can be told."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n)
    X = pd.DataFrame(rng.normal(size=(n, 4)) + risk[:, None] + 5, columns=list("abcd"))
    X["b"] = np.exp(X["b"] / 2)
    X["c"] *= rng.random(n) < 0.3
    X.loc[0, "d"] = 500 + rng.random()
    names = ["age", "weight", "time", "value"]
    others = pd.DataFrame(rng.lognormal(3, 0.3, (n, 4)) * np.exp(np.outer(risk, [0.1, 0.1, -0.5, 0.5])), columns=names)
    outcomes = {
        "classes": np.where(risk > 0, "case", "control"),
        "survival": np.rec.fromarrays([rng.random(n) < 0.7, others["time"]], names="event,time"),
        "continuous": others["value"].to_numpy(),
    }
    return X, outcomes, others


@functools.cache
def fitted(learner, outcome="classes", more="nothing", n=201, seed=0):
    """A study's final model of all four features. With `more` than nothing, it has a clinical predictor too."""
    X, outcomes, others = samples(n, seed)
    place = pd.Series(np.arange(n) % 2, name="place").astype(str)
    columns = {
        "nothing": SampleColumns(),
        "covariates": SampleColumns(batch=place, covariates=others[["age"]], clinical=others[["weight"]]),
        "sites": SampleColumns(sites=place, clinical=others[["weight"]]),
    }[more]
    with collecting([]):
        cohort = audited_cohort(
            X, outcomes[outcome], columns, AssaySettings(), OutcomeSettings(outcome), Wishes()
        ).cohort
    selector = AllFeatures(Constraints(np.zeros(0, int), np.zeros(0, int)))
    selection = Selection(selector, (4,), WithinSites() if more == "sites" else Preparation())
    procedure = Procedure(selection, Training(LEARNERS[learner], uses_clinical=more != "nothing"), 4)
    job = Job("data", "method", procedure, OuterFold(0, 0, Split.without_test(cohort.all_rows), 0))
    with Runtime("cpu") as runtime:
        return run_jobs(cohort, [job], runtime)[0].model


def leaves(content, place=""):
    """Each number or text of JSON content, with the names that lead to it."""
    if isinstance(content, dict):
        return [leaf for name, part in content.items() for leaf in leaves(part, f"{place}/{name}")]
    if isinstance(content, list):
        return [leaf for part in content for leaf in leaves(part, place)]
    return [(place, content)]


def saved_leaves(model, folder):
    save_model(model, folder / MODEL)
    return pd.DataFrame(leaves(json.loads((folder / MODEL).read_text())), columns=["place", "value"])


def names_in(folder):
    return {file.name for file in folder.iterdir()}


def assert_same(found, expected):
    X = samples(30, seed=9)[0].iloc[1:]
    pd.testing.assert_frame_equal(found.predict(X), expected.predict(X))
    assert found.familiarity.fingerprints == expected.familiarity.fingerprints


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_the_shared_file_does_not_grow_with_the_samples(case, tmp_path):
    n = enough_samples(case[1])
    small, large = (saved_leaves(fitted(*case, n=one), tmp_path)["place"].value_counts() for one in (n, 2 * n))
    growth = large.sub(small, fill_value=0)
    assert growth[growth > 0].to_dict() == {}


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_the_shared_file_has_no_samples_value_or_digest(case, tmp_path):
    """The number of samples is odd, so that each median is one of them."""
    n = enough_samples(case[1])
    model, (X, _, others) = fitted(*case, n=n), samples(n)
    stored = saved_leaves(model, tmp_path)
    assert len(model.familiarity.fingerprints) > 100
    text = (tmp_path / MODEL).read_text()
    assert not [one for one in model.familiarity.fingerprints if one in text]

    standardising = model.scaling.standardising
    scaled = X if standardising is None else (X - standardising.means) / standardising.scales
    own = np.concatenate([X[X != 0], scaled[X != 0], others], axis=None)
    numbers = stored[stored["value"].map(type).eq(float)]
    is_own = np.isclose(numbers["value"].to_numpy(float)[:, None], own, rtol=1e-11, atol=0).any(axis=1)
    assert set(numbers["place"][is_own]) == set()


@pytest.mark.filterwarnings("ignore:These 39 samples are standardised")
@pytest.mark.parametrize("folder", sorted(RELEASED.glob("format_2*")), ids=lambda folder: folder.name)
def test_an_old_model_is_saved_again_with_its_training_values_apart(folder, tmp_path):
    old = load_model(folder)
    X, _, nuisance = counts(1, len(old.classes))
    nuisance["clinical"] = nuisance["covariates"] if old.clinical_names else None
    nuisance["standardise"] = old.standardises_sites or None
    save_model(old, tmp_path / "first.json")
    stored = saved_leaves(load_model(tmp_path / "first.json"), tmp_path)
    assert load_model(tmp_path).predict(X, **nuisance).equals(old.predict(X, **nuisance))
    numbers = stored[stored["value"].map(type).eq(float)]
    assert set(numbers["place"]) <= {"/prior", "/threshold"}
    assert not stored["place"].str.contains("fingerprints").any()
    assert (tmp_path / DIGESTS).exists() == (old.familiarity.fingerprints is not None)


def test_a_lone_model_predicts_and_a_validation_says_that_it_could_not_check(tmp_path):
    model, (X, outcomes, _) = fitted("discriminant"), samples(201)
    X, y = X[1:], outcomes["classes"][1:]
    save_model(model, tmp_path / MODEL)
    with pytest.warns(UserWarning, match="had the same values in the training set"):
        assert validate_model(load_model(tmp_path), X, y).settings["n_in_training"] > 150
    (tmp_path / DIGESTS).unlink()
    assert load_model(tmp_path).predict(X).equals(model.predict(X))
    with pytest.warns(UserWarning, match=f"could not check.*{DIGESTS}"):
        assert validate_model(load_model(tmp_path), X, y).settings["n_in_training"] is None


@pytest.mark.parametrize(("learner", "name"), [("ensemble", VALUES), ("own pool", "model.patient_values.skops")])
def test_another_models_files_are_never_used(learner, name, tmp_path):
    (tmp_path / "other").mkdir()
    save_model(fitted(learner), tmp_path / MODEL)
    save_model(fitted(learner, seed=1), tmp_path / "other" / MODEL)
    shutil.copy(tmp_path / "other" / DIGESTS, tmp_path)
    assert load_model(tmp_path).familiarity.fingerprints is None
    shutil.copy(tmp_path / "other" / name, tmp_path)
    with pytest.raises(InputError, match=f"needs the file {name}.*belongs to another model"):
        load_model(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(InputError, match=f"needs the file {name}.*it is not there"):
        load_model(tmp_path)


@pytest.mark.parametrize("names", [("a.json", "b.json"), ("model.v1", "model.v2"), ("model", MODEL)])
def test_two_models_share_a_folder(names, tmp_path):
    for seed, name in enumerate(names):
        save_model(fitted("ensemble", seed=seed), tmp_path / name)
    for seed, name in enumerate(names):
        assert_same(load_model(tmp_path / name), fitted("ensemble", seed=seed))


def test_saving_over_a_model_replaces_its_own_files(tmp_path):
    for seed in range(2):
        save_model(fitted("ensemble", seed=seed), tmp_path / MODEL)
    assert names_in(tmp_path) == {MODEL, DIGESTS, VALUES}
    assert_same(load_model(tmp_path), fitted("ensemble", seed=1))
    save_model(fitted("discriminant"), tmp_path / MODEL)
    assert names_in(tmp_path) == {MODEL, DIGESTS}


@pytest.mark.parametrize("keep", [shutil.copy, shutil.move])
def test_a_copied_or_renamed_model_keeps_its_files(keep, tmp_path):
    save_model(fitted("ensemble", seed=0), tmp_path / MODEL)
    keep(tmp_path / MODEL, tmp_path / "first.json")
    save_model(fitted("ensemble", seed=1), tmp_path / MODEL)
    assert_same(load_model(tmp_path / "first.json"), fitted("ensemble", seed=0))
    assert_same(load_model(tmp_path), fitted("ensemble", seed=1))


@pytest.mark.parametrize("learner", ["ensemble", "discriminant"])
def test_a_users_file_of_the_same_name_stays(learner, tmp_path):
    save_model(fitted("ensemble", seed=1), tmp_path / MODEL)
    for name in (DIGESTS, VALUES):
        (tmp_path / name).write_text("mine")
    save_model(fitted(learner), tmp_path / MODEL)
    assert [(tmp_path / name).read_text() for name in (DIGESTS, VALUES)] == ["mine", "mine"]
    assert_same(load_model(tmp_path), fitted(learner))


def test_a_model_cannot_claim_a_file_that_is_no_side_file(tmp_path):
    save_model(fitted("discriminant"), tmp_path / MODEL)
    (tmp_path / "notes.txt").write_text("mine")
    content = json.loads((tmp_path / MODEL).read_text())
    content["side_files"]["sample_digests.json"] = {"name": "notes.txt", "sha256": storage.checksum(b"mine")}
    (tmp_path / MODEL).write_text(json.dumps(content))
    with pytest.raises(InputError, match="a side file's name must end in"):
        load_model(tmp_path)
    save_model(fitted("discriminant"), tmp_path / MODEL)
    assert (tmp_path / "notes.txt").exists()


def test_a_failed_save_leaves_the_old_model_whole(tmp_path, monkeypatch):
    def full_at_the_last(path, write=storage.written_atomically):
        if path.name == VALUES:
            raise OSError("No space left on device")
        return write(path)

    save_model(fitted("ensemble", seed=0), tmp_path / MODEL)
    monkeypatch.setattr(storage, "written_atomically", full_at_the_last)
    with pytest.raises(OSError, match="No space"):
        save_model(fitted("ensemble", seed=1), tmp_path / MODEL)
    assert names_in(tmp_path) == {MODEL, DIGESTS, VALUES}
    assert_same(load_model(tmp_path), fitted("ensemble", seed=0))
