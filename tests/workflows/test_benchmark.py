import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB

from arise_jax import (
    ARISESelector,
    FilterSelector,
    InputError,
    KNNClassifier,
    load_benchmark,
    paper_selectors,
    run_benchmark,
    write_summaries,
)
from arise_jax.selection import scoring
from arise_jax.workflows.benchmark.result import require_room_for_summaries
from arise_jax.workflows.folders import RECORD
from tests import oracle
from tests.data import awkward, planted

SETS = {"gaps": awkward(1, [9, 14, 13], 50), "plain": planted(shift=0.7)}
QUICK = {"classifiers": {"bayes": GaussianNB()}, "budgets": [2, 5], "folds": 3, "repeats": 1, "progress": False}


def first_columns(X, y, count=5):
    return np.arange(count)


def quick(folder, datasets=None, **changes):
    return run_benchmark(datasets or SETS, folder, **{"selectors": {"first": first_columns}} | QUICK | changes)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return run_benchmark(SETS, tmp_path_factory.mktemp("paper"), budgets=[1, 5, 60], folds=3, repeats=1, progress=False)


@pytest.mark.xdist_group("paper")
@pytest.mark.filterwarnings("ignore:n_features=60")
@pytest.mark.parametrize("dataset", SETS)
def test_batched_folds_equal_separate_fits_on_the_training_rows(paper, dataset):
    X, y = SETS[dataset]
    for fold, seed in paper.folds.query("dataset == @dataset")[["fold", "seed"]].itertuples(index=False):
        here = f"dataset == '{dataset}' and fold == {fold}"
        test = paper.splits.query(here)["row"].to_numpy()
        train = np.setdiff1d(np.arange(36), test)
        for name, selector in paper_selectors().items():
            path = selector.set_params(n_features=60, random_state=seed).fit(X[train], y[train]).path_
            assert paper.paths.query(f"{here} and selector == '{name}'")["column"].tolist() == path.tolist()
            for budget in (5, 60):
                panel, _ = oracle.clean(X[:, path[:budget]], train)
                pair = y[test], oracle.argmax(oracle.class_scores(oracle.knn, panel[train], y[train], panel[test]))
                f1 = metrics.f1_score(*pair, average="macro")
                found = paper.results.query(
                    f"{here} and selector == '{name}' and budget == {budget} and classifier == 'knn'"
                )
                assert_allclose(
                    found.iloc[0, -3:].tolist(),
                    [metrics.balanced_accuracy_score(*pair), f1, metrics.cohen_kappa_score(*pair)],
                    atol=1e-12,
                )


@pytest.mark.xdist_group("paper")
def test_summaries(paper):
    assert len(paper.results) == 2 * 3 * 7 * 3 * 3
    rows = paper.results.query("selector == 'SNR'")
    assert paper.overall().at["SNR", "composite"] == pytest.approx(rows.iloc[:, -3:].to_numpy().mean())
    assert paper.by_dataset().at[("gaps", "SNR"), "kappa"] == pytest.approx(
        rows.query("dataset == 'gaps'")["kappa"].mean()
    )
    ranks = paper.by_dataset()["kappa"].groupby("dataset", observed=True).rank(ascending=False)
    assert paper.overall().at["SNR", "kappa_rank"] == ranks.xs("SNR", level="selector").mean()
    a, b, c = (
        paper.paths.query("dataset == 'plain' and selector == 'MI' and step <= 5").groupby("fold")["column"].agg(set)
    )
    expected = np.mean([len(p & q) / len(p | q) for p, q in [(a, b), (a, c), (b, c)]])
    assert paper.stability().at[("plain", "MI", 5), "jaccard"] == pytest.approx(expected)
    assert paper.sign_tests().loc["kappa"].index.tolist() == list(paper_selectors())[1:]
    assert paper.friedman()["note"].str.contains("Exploratory.* P = 0.5").all()
    assert json.loads(paper.folds["versions"][0])["numpy"] == np.__version__


def test_selectors_share_scores_and_folds_share_calls(tmp_path, monkeypatch):
    scored, batches, score_sets, start = [], [], scoring.score_sets, KNNClassifier.score_trials
    monkeypatch.setattr(scoring, "score_sets", lambda *given: scored.append(len(given[1])) or score_sets(*given))
    monkeypatch.setattr(
        KNNClassifier, "score_trials", lambda *given, **rest: batches.append(1) or start(*given, **rest)
    )
    race = ARISESelector(classifiers=[KNNClassifier()])
    selectors = {"race": race, "snr": FilterSelector("snr"), "welch": FilterSelector("welch")}
    together = quick(tmp_path / "a", {"plain": SETS["plain"]}, selectors=selectors)
    assert (scored, len(batches)) == ([3 * 4], 2)
    apart = quick(tmp_path / "b", {"plain": SETS["plain"]}, selectors=selectors, memory_gb=1e-6)
    assert scored[1:] == [4, 4, 4]
    assert apart.paths.equals(together.paths)


def test_groups_reach_the_splits_and_the_selectors(tmp_path):
    X, y = planted()
    X[:, 0] = groups = np.arange(36) // 2

    def spy(X, y, groups):
        assert (X[:, 0] == groups).all()
        return [1]

    result = quick(tmp_path, {"pairs": (X, y, groups)}, selectors={"spy": spy}, repeats=3)
    assert result.failures.empty
    assert (result.splits.groupby(["repeat", result.splits["row"] // 2])["fold"].nunique() == 1).all()
    assert result.splits.groupby(["repeat", "fold"])["row"].agg(tuple).nunique() > 3


@pytest.mark.parametrize("has_record", [True, False])
def test_a_failed_fold_is_reported_never_averaged_and_tried_again(tmp_path, has_record):
    trouble = tmp_path / "trouble"

    def fragile(X, y, random_state):
        if trouble.exists() and random_state == int(trouble.read_text()):
            raise MemoryError("no room")
        return [3, 4]

    selectors = {"fragile": fragile, "first": first_columns}
    whole = quick(tmp_path / "whole", selectors=selectors)
    trouble.write_text(str(whole.folds["seed"].iloc[-1]))
    with pytest.warns(UserWarning, match="fragile on plain, 1 fold: MemoryError: no room"):
        result = quick(tmp_path / "out", selectors=selectors)
    assert result.failures.iloc[-1].tolist() == ["plain", 0, 2, "fragile", "MemoryError: no room"]
    for summary in (result.by_dataset(), result.by_budget(), result.stability()):
        assert summary.loc["plain", "fragile", *[slice(None)] * (summary.index.nlevels - 2)].isna().to_numpy().all()
        assert summary.xs("first", level="selector").notna().to_numpy().all()
    assert np.isnan(result.overall().at["fragile", "composite"])
    assert result.sign_tests()["p"].isna().all()
    trouble.unlink()
    if not has_record:
        (tmp_path / "out" / RECORD).unlink()
    assert quick(tmp_path / "out", selectors=selectors).results.equals(whole.results)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"repeats": 2}, "repeats"),
        ({"budgets": [2]}, "budgets"),
        ({"classifiers": {"bayes": GaussianNB(var_smoothing=1)}}, "classifiers"),
        ({"selectors": {"first": partial(first_columns, count=4)}}, "selectors"),
        ({"selectors": {"first": lambda X, y: [0]}}, "selectors"),
        ({"selectors": {"first": SelectKBest()}}, "selectors"),
        ({"datasets": SETS | {"plain": planted(shift=0.71)}}, "datasets"),
        ({"datasets": SETS | {"plain": (*SETS["plain"], np.arange(36))}}, "datasets"),
        ({"datasets": dict(reversed(SETS.items()))}, "datasets"),
    ],
)
def test_another_runs_folder_is_refused_untouched(tmp_path, changes, named):
    quick(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    with pytest.raises(ValueError, match=f"with other {named};"):
        quick(tmp_path, **changes)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


def test_other_folders_are_refused(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(ValueError, match="holds other files"):
        quick(tmp_path)
    (tmp_path / "benchmark.json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match="Upgrade"):
        load_benchmark(tmp_path)


def test_a_class_too_small_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(ValueError, match=r"Data set 'gaps'.* class 0 has 9"):
        quick(tmp_path / "out", folds=10)
    assert not (tmp_path / "out").exists()


def format_1_run(folder):
    X = pd.DataFrame(np.arange(36).reshape(12, 3) ** 2 % 11, columns=["a", "b", "c"]).rename(index="s{}".format)
    settings = {"selectors": {"ANOVA": SelectKBest(k=1)}, "budgets": [1, 2], "folds": 2}
    return quick(folder, {"tiny": (X, np.arange(12) % 2)}, **settings)


def test_a_folder_of_format_1_opens_and_resumes(tmp_path):
    """That folder was written by the first release. Never write it again."""
    stored = load_benchmark(Path(__file__).with_name("format_1"))
    assert stored.results.shape == (4, 9)
    assert sorted(stored.splits["sample"]) == sorted(f"s{row}" for row in range(12))
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "copy")
    (tmp_path / "copy/folds/0-0-1.json").unlink()
    resumed = format_1_run(tmp_path / "copy")
    assert resumed.results.equals(stored.results)
    assert resumed.stability().equals(stored.stability())


def test_features_dropped_for_their_tiny_variance_are_named(tmp_path):
    X, y = planted()
    X[:, 9] *= 1e-7
    with pytest.warns(UserWarning, match="'molar': 1 feature dropped .*'x9'"):
        quick(tmp_path, {"molar": (X, y)})


def test_damaged_folds_are_computed_again(tmp_path):
    expected = quick(tmp_path).results
    files = sorted((tmp_path / "folds").iterdir())
    whole = json.loads(files[4].read_text())
    damage = [
        "{}",
        "[]",
        "",
        json.dumps(whole | {"seed": "x"}),
        json.dumps(whole | {"scores": {"first": [[[1, 1, 1]]]}}),
    ]
    for file, text in zip(files, damage, strict=False):
        file.write_text(text)
    assert quick(tmp_path).results.equals(expected)
    assert [file.read_text() for file in files[:5]] == damage


def test_a_changed_default_is_another_run_but_a_new_parameter_is_not(tmp_path, monkeypatch):
    quick(tmp_path, selectors={"snr": FilterSelector()})
    manifest = json.loads((tmp_path / "benchmark.json").read_text())
    del manifest["configuration"]["selectors"]["snr"]["max_features"]
    (tmp_path / "benchmark.json").write_text(json.dumps(manifest))
    quick(tmp_path, selectors={"snr": FilterSelector()})
    with pytest.raises(ValueError, match="other selectors"):
        quick(tmp_path, selectors={"snr": FilterSelector(max_features=9)})
    monkeypatch.setitem(FilterSelector.__init__.__kwdefaults__, "path_length", 20)
    with pytest.raises(ValueError, match="other selectors"):
        quick(tmp_path, selectors={"snr": FilterSelector()})


@pytest.mark.parametrize("has_record", [True, False])
def test_an_edited_table_is_never_replaced(tmp_path, has_record):
    parquet = pytest.importorskip("pyarrow.parquet")
    quick(tmp_path)
    file = tmp_path / "results.parquet"
    parquet.write_table(parquet.read_table(file).slice(1), file)
    edited = file.read_bytes()
    if not has_record:
        (tmp_path / RECORD).unlink()
    for _ in ("with all folds", "with one to compute"):
        with pytest.raises(InputError, match=r"results\.parquet (has been changed|is not on record)"):
            quick(tmp_path)
        assert file.read_bytes() == edited
        (tmp_path / "folds/0-0-0.json").unlink(missing_ok=True)


def test_a_table_that_is_an_input_is_never_replaced(tmp_path):
    quick(tmp_path)
    with pytest.raises(InputError, match=r"paths\.parquet is an input"):
        quick(tmp_path, input_files=[tmp_path / "paths.parquet"])


def test_summaries_replace_only_our_own(tmp_path, monkeypatch):
    result, folder = quick(tmp_path, {"plain": SETS["plain"]}), tmp_path / "summary"
    write_summaries(result, folder)
    (folder / "overall.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"overall\.tsv has been changed since arise-jax wrote it\. The results"):
        require_room_for_summaries(tmp_path, folder, [])
    # Without a record, the others are known by their content, on whatever day they were drawn.
    (folder / RECORD).unlink()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    with pytest.raises(InputError, match=r"overall\.tsv is not on record as written by arise-jax\. The results"):
        write_summaries(result, folder)
    assert (folder / "overall.tsv").read_text() == "mine"
