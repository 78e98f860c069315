"""Calibration on a few known samples: at real sites, on simulated assays, and for survival and continuous outcomes.

    python -m bench.transfer sites FOLDER_OF_NPZ [--selector auto] [--classifier logistic]
    python -m bench.transfer assays
    python -m bench.transfer graded [FILE.npz ...]

A file of `sites` holds X, y and cohort; and one of `graded` holds X, and y or time and event. All panels have 10
features. The known samples are never scored, and a calibration that is refused counts as none.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax import run_study
from arise_jax.compute.plans import run_plan, side_by_side
from arise_jax.compute.runtime import Runtime
from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.splits import site_splits
from arise_jax.evaluation.calibrated import draw_known
from arise_jax.evaluation.preparation import Preparation, WithinSites
from arise_jax.evaluation.procedure import Fitted, Procedure, Selection
from arise_jax.learners.base import learner_for
from arise_jax.learners.training import Training
from arise_jax.model.panel import PanelModel
from arise_jax.model.predictor import Predictor
from arise_jax.model.transfer import Transfer, transfer
from arise_jax.workflows.study.methods import chosen_selector
from bench.rivals import SIZE, STUDY

DRAWS, STUDIES = 20, 12
Assay = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def fitted(
    cohort: Cohort, training_sets: list[np.ndarray], selector: str = "auto", classifier: str | None = None
) -> list[Fitted]:
    """The models that a study would make of those rows: within sites, if the cohort has them."""
    preparation = Preparation() if cohort.sites is None else WithinSites(breaks_ties=selector != "auto")
    selection = Selection(chosen_selector(selector, SIZE, cohort), (SIZE,), preparation)
    procedure = Procedure(selection, Training(learner_for(classifier, cohort.outcome)[1]), SIZE)
    with Runtime(None) as runtime:
        return run_plan(side_by_side([procedure.fit(cohort, rows, 0) for rows in training_sets]), runtime)


def calibrated(model: PanelModel, values: np.ndarray, outcome: Outcome, known: np.ndarray) -> Transfer:
    return transfer(model.transferable, model.summary, values[known], outcome.take(known), model.standardises_sites)


def usable(model: PanelModel, moved: Transfer) -> Predictor:
    return moved.predictor if moved.flaw is None else model.predictor


def at_site(model: PanelModel, values: np.ndarray, outcome: Outcome) -> Iterator[dict[str, float]]:
    """For each draw, the scores; and what the checks say of the true values, and of values that were spoilt."""
    rng, shuffling = np.random.default_rng(0), np.random.default_rng(1)
    for _ in range(DRAWS):
        known, scored = draw_known(outcome, np.arange(len(outcome)), rng)
        moved, headline = calibrated(model, values, outcome, known), outcome.take(scored).headline
        shuffled = calibrated(model, shuffling.permutation(values), outcome, known)
        is_first = np.arange(values.shape[1]) == 0
        yield {
            "uncalibrated": headline(model.predictor.forecast(values[scored]).calls),
            "calibrated": headline(usable(model, moved).forecast(values[scored]).calls),
            "refused": moved.flaw is not None,
            "doubted": moved.flaw is None and (moved.is_weak or bool(moved.swapped)),
            "markers named backwards": moved.is_backwards.mean(),
            "markers named flat": moved.is_flat.mean(),
            "all reversed: refused": calibrated(model, -values, outcome, known).flaw is not None,
            "shuffled: refused": shuffled.flaw is not None,
            "shuffled: doubted": shuffled.flaw is None and (shuffled.is_weak or bool(shuffled.swapped)),
            "first reversed: named": calibrated(model, values * (1 - 2 * is_first), outcome, known).is_backwards[0],
        }


def real_sites(folder: Path, selector: str, classifier: str | None) -> pd.DataFrame:
    columns = {}
    for file in sorted(folder.glob("*.npz")):
        data = np.load(file)
        if "y" not in data:
            continue
        pooled = Cohort.of(data["X"].astype(float), data["y"], None, "classes")
        with_sites = replace(pooled, sites=data["cohort"])
        splits, by_training = list(site_splits(with_sites, pooled.all_rows).values()), {}
        for training, cohort in {"with sites": with_sites, "without": pooled}.items():
            rows = []
            for split, fit in zip(
                splits, fitted(cohort, [one.train for one in splits], selector, classifier), strict=True
            ):
                rows += at_site(fit.model, cohort.cells(split.test, fit.path[:SIZE]), cohort.outcome.take(split.test))
            by_training[training] = pd.DataFrame(rows).mean()
        columns[file.stem] = pd.concat(by_training)
    table = pd.DataFrame(columns)
    return table.assign(mean=table.mean(axis=1))


def by_feature(rng: np.random.Generator, X: np.ndarray, spread: float) -> np.ndarray:
    return rng.normal(0, spread, X.shape[1])


def counts(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(np.exp(1.5 * X - 1.2)).astype(float)


ASSAYS: dict[str, Assay] = {
    "unchanged": lambda X, _: X,
    "all shifted by 0.3 SD": lambda X, _: X + 0.3,
    "all shifted by 0.6 SD": lambda X, _: X + 0.6,
    "each shifted by about 0.6 SD": lambda X, rng: X + by_feature(rng, X, 0.6),
    "shifted and stretched": lambda X, rng: X * np.exp(1 + by_feature(rng, X, 0.5)) + by_feature(rng, X, 10),
    "linear instead of logarithms": lambda X, rng: 2 ** (1.5 * X + 8 + by_feature(rng, X, 2)),
    "sparse counts": counts,
    "three levels": lambda X, _: np.round(X).clip(-1, 1) + 5,
    "noisy, with gaps": lambda X, rng: np.where(rng.random(X.shape) < 0.1, np.nan, X + rng.normal(5, 0.7, X.shape)),
    "half of the markers lost": lambda X, rng: np.where(np.arange(X.shape[1]) % 2, rng.normal(size=X.shape), X) + 5,
}
MIXES = {"5 + 5": (5, 5), "40 + 5": (40, 5), "5 controls": (5, 0), "20 controls": (20, 0), "50 + 50": (50, 50)}


def simulated(n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Of 300 features, 20 are raised in cases by 0.3 to 1 SD. They share a little of their noise."""
    y = np.arange(n) % 2
    X = rng.normal(size=(n, 300))
    X[:, :20] = 0.9 * X[:, :20] + 0.44 * rng.normal(size=(n, 1)) + np.outer(y, np.linspace(0.3, 1, 20))
    return pd.DataFrame(X).add_prefix("f"), np.array(["control", "case"])[y]


def simulated_assays() -> pd.DataFrame:
    """The cutoff aims at a specificity of 0.9. The row "original" is the model itself, on its own assay."""
    rows = []
    for seed in range(STUDIES):
        rng = np.random.default_rng(seed)
        X, y = simulated(100, rng)
        model = run_study(X, y, selector="auto", specificity=0.9, folds=2, repeats=1, **STUDY).model
        plain = run_study(X, y, selector="auto", folds=2, repeats=1, **STUDY).model.predictor
        X, y = simulated(1200, rng)
        outcome = type(Cohort.of(X, y, None, "classes").outcome).for_model(model, y, X)
        true, is_case, scored = X[model.features].to_numpy(), y[200:] == "case", np.arange(200, 1200)

        def scores(predictor: Predictor, values: np.ndarray) -> dict[str, float]:
            own = plain.with_scorecard(predictor.scorecard).forecast(values[scored])  # noqa: B023
            is_called = predictor.forecast(values[scored]).calls == outcome.positive  # noqa: B023
            return {
                "balanced accuracy": outcome.take(scored).headline(own.calls),  # noqa: B023
                "specificity": 1 - is_called[~is_case].mean(),  # noqa: B023
                "Brier": np.mean((own.predictions[:, outcome.positive] - is_case) ** 2),  # noqa: B023
            }

        rows += [{"assay": "original", "known": mix, **scores(model.predictor, true)} for mix in MIXES]
        for name, assay in ASSAYS.items():
            for _ in range(4):
                values, pairs = assay(true, rng), 2 * rng.permutation(100)
                for mix, (n_controls, n_cases) in MIXES.items():
                    moved = calibrated(model, values, outcome, np.append(pairs[:n_controls], pairs[:n_cases] + 1))
                    checks = {"refused": moved.flaw is not None, "named": (moved.is_backwards | moved.is_flat).mean()}
                    rows.append({"assay": name, "known": mix, **scores(usable(model, moved), values), **checks})
    means = pd.DataFrame(rows).groupby(["assay", "known"], sort=False).mean().astype(float)
    return pd.concat({name: column.unstack(sort=False) for name, column in means.items()})


def graded(file: Path) -> pd.DataFrame:
    """A model of a random half meets the other half, after each feature was shifted and stretched."""
    data, rows = np.load(file), []
    is_survival = "time" in data
    y = pd.DataFrame({"time": data["time"], "event": data["event"].astype(bool)}) if is_survival else data["y"]
    cohort = Cohort.of(data["X"].astype(float), y, None, "survival" if is_survival else "continuous")
    cohort = replace(cohort, outcome=cohort.outcome.for_study())
    patients = np.unique(data["patient"], return_inverse=True)[1] if "patient" in data else cohort.all_rows
    rng = np.random.default_rng(0)
    halves = [rng.permutation(patients.max() + 1)[patients] % 2 == 0 for _ in range(4)]
    for half, fit in zip(halves, fitted(cohort, [np.flatnonzero(one) for one in halves]), strict=True):
        model, test = fit.model, np.flatnonzero(~half)
        true, outcome = cohort.cells(test, fit.path[:SIZE]), cohort.outcome.take(test)
        original = model.scorecard.scores(true)[:, 0]
        for n_known in [n for n in (10, 20, 40) if n <= len(test) - 20] * 10:
            values, (known, scored) = (
                ASSAYS["shifted and stretched"](true, rng),
                np.split(rng.permutation(len(test)), [n_known]),
            )
            moved, headline = calibrated(model, values, outcome, known), outcome.take(scored).headline
            scores = usable(model, moved).scorecard.scores(values)[scored, 0]
            shift = abs(np.mean(scores - original[scored])) / original.std()
            rows.append([n_known, headline(original[scored]), headline(scores), shift, moved.flaw is not None])
    columns = ["known", "original", "calibrated", "shift of the scores (SD)", "refused"]
    return pd.DataFrame(rows, columns=columns).groupby("known").mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["sites", "assays", "graded"])
    parser.add_argument("data", type=Path, nargs="*")
    parser.add_argument("--selector", default="auto")
    parser.add_argument("--classifier")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = {
        "sites": lambda: real_sites(arguments.data[0], arguments.selector, arguments.classifier),
        "assays": simulated_assays,
        "graded": lambda: pd.concat({file.stem: graded(file) for file in arguments.data}),
    }
    print(parts[arguments.part]().round(3).to_string())
