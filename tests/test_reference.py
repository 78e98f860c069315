"""Every step against the values of the authors' R package."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from arise_jax import COMPONENTS, PROFILES, KNNClassifier, Profile, SVMClassifier, kernels
from arise_jax.classifiers.trials import Trial
from arise_jax.compute.plans import run_plan
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.scores import METRICS, classification_metrics
from arise_jax.data.splits import Split
from arise_jax.selection import race
from arise_jax.selection.judges import PrefixScorer
from arise_jax.selection.paths import PathSettings, PathTask, greedy_paths, workspace_columns
from arise_jax.selection.scoring import score_sets
from tests.data import real_set, shared_file

MADE = ["made_counts_with_gaps", "made_nine_features", "made_three_classes", "made_two_classes"]
REAL = ["alon", "cervical_mirna_counts", "gastric_nmr", "hccframe", "nutrimouse", "sorlie", "su"]
SETTINGS = PathSettings()
JUDGES = {"knn": KNNClassifier(), "svm": SVMClassifier()}
RULES = race.RaceRules(race.Stage([5, 15], JUDGES), race.Stage([1, 5, 10, 15, 20, 25, 30, 35], JUDGES))
KEYS = ["fold", "profile", "budget", "classifier"]


def assert_close(actual, expected, tolerance=1e-9):
    expected = np.asarray(expected, float)
    assert np.shape(actual) == expected.shape
    assert (np.abs(actual - expected) / np.maximum(1, np.abs(expected))).max() <= tolerance


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in MADE + REAL]
)
def case(request):
    name = request.param
    file = Path(__file__).parent / f"reference/{name}.json" if name in MADE else shared_file(f"reference/{name}.json")
    expected = json.loads(file.read_text())
    data = Cohort.of(*((np.array(expected["X"], float), expected["y"]) if name in MADE else real_set(name)))
    rows = np.arange(data.n_samples)
    tests = [np.array(fold["validation_rows"]) for fold in expected["race"]["folds"]]
    splits = [Split(np.setdiff1d(rows, test), test) for test in tests]
    with Runtime() as runtime:
        whole, *folds = score_sets(data, [rows, *(split.train for split in splits)], runtime)
        yield SimpleNamespace(data=data, whole=whole, folds=folds, splits=splits, runtime=runtime, expected=expected)


def given_cells(case, stage):
    return pd.DataFrame(case.expected["race"][stage]["cells"], columns=[*KEYS, *METRICS]).set_index(KEYS)


def test_cleaning(case):
    assert np.setdiff1d(np.arange(case.data.n_features), case.whole.kept).tolist() == case.expected["dropped_columns"]


def test_scores(case):
    expected = case.expected["scores"]
    X = case.data.columns(np.array(expected["columns"]), case.whole.rows)
    raw = case.runtime.run(kernels.raw_scores, X, case.data.labels.y, n_classes=case.data.labels.n_classes)
    for name, scores in zip(COMPONENTS[:6], raw.pairwise, strict=True):
        assert_close(scores.T, expected["pairwise"][name])
    assert_close(raw.mi, expected["mi"])
    assert_close(case.whole.components[expected["columns"]], expected["components"])


def test_workspace(case):
    expected, weights = case.expected["all_profiles"], np.array([profile.weights for profile in PROFILES.values()])
    columns = workspace_columns(case.whole, list(PROFILES.values()), SETTINGS)
    assert columns.tolist() == expected["workspace"]
    assert_close(case.whole.components[columns[:60]] @ weights.T, expected["relevance"])
    draws = np.array([np.isin(case.whole.rows, rows) for rows in expected["draws"]])
    X = case.data.columns(columns, case.whole.rows)
    drawn = case.runtime.run(
        kernels.draw_components, X, case.data.labels.y, draws, n_classes=case.data.labels.n_classes
    )
    stability = np.array([case.runtime.run(kernels.subsample_stability, drawn, row) for row in weights])
    assert_close(stability.T[:60], expected["stability"])


def test_paths_of_all_profiles(case):
    expected = case.expected["all_profiles"]
    task = PathTask(case.whole, expected["draws"], list(PROFILES.values()))
    [paths] = greedy_paths(case.data, [task], SETTINGS, case.runtime)
    for name, path in zip(PROFILES, paths, strict=True):
        assert path.features.tolist() == expected["paths"][name]
        assert_close(path.criterion, expected["criterion"][name])


@pytest.mark.parametrize(("name", "tolerance"), [("knn", 1e-8), ("svm", 2e-3)])
def test_classifiers(case, name, tolerance):
    test, y = case.expected["classifiers"]["test_rows"], case.data.labels.y
    train = np.setdiff1d(case.whole.rows, test)
    for panel in case.expected["classifiers"]["panels"]:
        X = case.data.columns(np.array(panel["columns"]), case.whole.rows)
        model = type(JUDGES[name])().fit(X[train], y[train])
        assert_close(model.predict_proba(X[test]), panel[name]["scores"], tolerance)
        [in_batch] = model.score_trials([Trial.of(X[train], y[train], X[test])], case.runtime)
        assert_close(in_batch, panel[name]["scores"], tolerance)
        assert_close(
            classification_metrics(y[test], model.predict(X[test]), case.data.labels.n_classes), panel[name]["metrics"]
        )


def test_cells(case):
    folds = zip(case.folds, case.expected["race"]["folds"], strict=True)
    tasks = [PathTask(scored, fold["draws"], list(PROFILES.values())) for scored, fold in folds]
    paths = [[path.features for path in fold] for fold in greedy_paths(case.data, tasks, SETTINGS, case.runtime)]
    scorer = PrefixScorer(case.data, case.splits, [0, 1, 2])
    found = run_plan(scorer.metrics(paths, RULES.final.budgets, JUDGES), case.runtime).reshape(-1, 3)
    found = pd.DataFrame(found, pd.MultiIndex.from_product([range(3), PROFILES, RULES.final.budgets, JUDGES]), METRICS)
    given = pd.concat([given_cells(case, "stage1"), given_cells(case, "stage2")])
    differs = pd.Series((abs(found.loc[given.index].to_numpy() - given.to_numpy()) > 1e-9).any(axis=1), given.index)
    assert not differs.xs("knn", level="classifier").any()
    # Where libsvm stops can flip a nearly tied prediction; an independent implementation flipped up to 6 cells.
    assert differs.sum() <= 6


def test_race_from_the_given_cells(case):
    expected = case.expected["race"]
    stages = iter([given_cells(case, "stage1"), given_cells(case, "stage2")])

    def metrics(paths, budgets, classifiers):
        index = pd.MultiIndex.from_product([range(3), paths[0], budgets, classifiers])
        yield from ()
        return next(stages).loc[index].to_numpy().reshape(3, len(paths[0]), len(budgets), 2, 3)

    plan = race.run_race(list(PROFILES), [list(PROFILES)] * 3, SimpleNamespace(metrics=metrics), RULES)
    result = run_plan(plan, case.runtime)
    for stage, table in result.table.groupby("stage"):
        assert table["profile"].tolist() == expected[f"stage{stage}"]["order"]
        assert_close(table["mean_loss"], expected[f"stage{stage}"]["mean_loss"])
        assert_close(table["se_loss"], expected[f"stage{stage}"]["se_loss"])
    assert result.weights.to_dict() == pytest.approx(expected["profile_weights"], abs=1e-9)
    mean = race.consensus([PROFILES[name] for name in result.weights.index], result.weights.to_numpy(), SETTINGS, 100)
    given = expected["consensus"]
    assert_close(np.array(mean.weights), given["weights"])
    terms = np.array([mean.stability, mean.redundancy, mean.decay, mean.coverage, SETTINGS.cap(mean)])
    assert_close(terms, [given[key] for key in ("alpha", "lambda0", "decay", "eta", "screen")])


def test_final_path(case):
    given, expected = case.expected["race"]["consensus"], case.expected["final"]
    terms = {"stability": "alpha", "redundancy": "lambda0", "decay": "decay", "coverage": "eta"}
    profile = Profile(
        given["weights"], screen=given["screen"] / 700, **{ours: given[key] for ours, key in terms.items()}
    )
    [[path]] = greedy_paths(case.data, [PathTask(case.whole, expected["draws"], [profile])], SETTINGS, case.runtime)
    assert path.features.tolist() == expected["path"]
    assert_close(path.criterion, expected["criterion"])
