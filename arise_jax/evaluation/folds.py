"""Scoring selectors on a batch of outer folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.classifiers.prefixes import PrefixScorer
from arise_jax.compute.plans import run_plans
from arise_jax.compute.runtime import Runtime
from arise_jax.data.dataset import Dataset
from arise_jax.data.splits import Split, make_splits
from arise_jax.evaluation.entrants import find_path
from arise_jax.selection.footprint import score_bytes

# The paper's seven selectors keep about this many scored training sets for each outer fold.
_SETS_PER_FOLD = 20
# And this many numbers for each training sample wait in the arguments of its forests.
_FOREST_NUMBERS = 70 * 600


class OuterFold(NamedTuple):
    repeat: int
    fold: int
    split: Split
    seed: int


@dataclass(frozen=True)
class Protocol:
    selectors: Mapping[str, Any]
    classifiers: Mapping[str, Any]
    budgets: list[int]


class FoldOutcome(NamedTuple):
    """By selector: its path and its budget × classifier × metric scores, or else why it failed."""

    paths: dict[str, list[int]]
    scores: dict[str, list[Any]]
    failures: dict[str, str]


def outer_folds(data: Dataset, n_folds: int, repeat: int, seed: int) -> list[OuterFold]:
    """One repeat's folds, which depend on no other repeat."""
    rng = np.random.default_rng([seed, repeat])
    splits = make_splits(data, n_folds, rng, purpose="Cross-validation", way_out=", or use fewer folds")
    seeds = rng.integers(2**32, size=len(splits)).tolist()
    return [OuterFold(repeat, number, *parts) for number, parts in enumerate(zip(splits, seeds, strict=True))]


def bytes_per_fold(data: Dataset) -> int:
    return _SETS_PER_FOLD * score_bytes(data) + 8 * _FOREST_NUMBERS * data.n_samples


def score_folds(
    data: Dataset, names: pd.Index, folds: Sequence[OuterFold], protocol: Protocol, runtime: Runtime
) -> list[FoldOutcome]:
    """All selectors of all folds advance together, so that they share scores and kernel calls."""
    entries = [(number, name) for number in range(len(folds)) for name in protocol.selectors]
    plans = [
        find_path(protocol.selectors[name], data, names, folds[i].split.train, protocol.budgets, folds[i].seed)
        for i, name in entries
    ]
    outcomes = [FoldOutcome({}, {}, {}) for _ in folds]
    for (number, name), path in zip(entries, run_plans(plans, runtime), strict=True):
        if isinstance(path, Exception):
            outcomes[number].failures[name] = cause(path)
        else:
            outcomes[number].paths[name] = path.tolist()

    scorable = [(fold, outcome) for fold, outcome in zip(folds, outcomes, strict=True) if outcome.paths]
    plans = [
        PrefixScorer(data, [fold.split], [fold.seed]).metrics(
            [[np.array(path) for path in outcome.paths.values()]], protocol.budgets, protocol.classifiers
        )
        for fold, outcome in scorable
    ]
    for (_, outcome), metrics in zip(scorable, run_plans(plans, runtime), strict=True):
        if isinstance(metrics, Exception):
            outcome.failures.update(dict.fromkeys(outcome.paths, f"A classifier failed. {cause(metrics)}"))
        else:
            outcome.scores.update(zip(outcome.paths, metrics[0].tolist(), strict=True))
    return outcomes


def cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
