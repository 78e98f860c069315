"""All the fits of one ensemble, spread over workers."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from arise_jax.data.dataset import Dataset
from arise_jax.data.splits import Split
from arise_jax.ensemble.member import Fold, Member, Recipe, Rows, fit_member
from arise_jax.ensemble.pool import Candidate
from arise_jax.ensemble.preparation import Preparation, Table

# Shrinkage LDA says this of a class of one, which the inner folds of a tiny class must have.
_EXPECTED_WARNING = "Only one sample available"


class Part(NamedTuple):
    """A training set with its held-out rows, if it has any, and its inner splits."""

    split: Split
    inner: list[Split]
    seed: int


class PreparedPart(NamedTuple):
    preparation: Preparation
    fold: Fold
    inner: list[Fold]
    seed: int


@dataclass
class Trainer:
    """Collects the candidates that fail and, once each, what the fits warn of."""

    table: Table
    data: Dataset
    recipe: Recipe
    selector: Any
    n_jobs: int | None
    verbose: bool
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[tuple[str, type[Warning]], None] = field(default_factory=dict)

    def prepare(self, parts: Sequence[Part]) -> list[PreparedPart]:
        jobs = [
            ("The selector", (self.table, self.data, split, self.selector, part.seed))
            for part in parts
            for split in (part.split, *part.inner)
        ]
        done = iter(self._run("Preparing folds", _prepare, jobs, None if self.selector is None else self.n_jobs))
        prepared = []
        for part in parts:
            preparation, fold = next(done)
            prepared.append(PreparedPart(preparation, fold, [next(done)[1] for _ in part.inner], part.seed))
        return prepared

    def fit(self, title: str, pool: Mapping[str, Candidate], parts: Sequence[PreparedPart]) -> dict[str, list[Any]]:
        """For each candidate that succeeds and each part, the held-out probabilities, or with none the `Member`."""
        jobs = [
            (f"Candidate {name!r}", (candidate, part.fold, part.inner, self.recipe, part.seed))
            for name, candidate in pool.items()
            for part in parts
        ]
        done = iter(self._run(title, _fit, jobs, self.n_jobs))
        results = {name: [next(done) for _ in parts] for name in pool}
        for name, outcomes in results.items():
            if reasons := [outcome for outcome in outcomes if isinstance(outcome, str)]:
                self.failures[name] = reasons[0]
                self.notes[f"Candidate {name!r} failed and is left out. {reasons[0]}", UserWarning] = None
        return {name: outcomes for name, outcomes in results.items() if name not in self.failures}

    def _run(self, title: str, work: Callable[..., Any], jobs: list[tuple[str, Any]], n_jobs: int | None) -> list[Any]:
        outcomes = Parallel(n_jobs, return_as="generator")(delayed(_observed)(work, *job) for _, job in jobs)
        results = []
        shown = tqdm(outcomes, title, len(jobs), disable=not self.verbose)
        for (result, caught), (who, _) in zip(shown, jobs, strict=True):
            results.append(result)
            self.notes |= dict.fromkeys((f"{who}: {message}", category) for message, category in caught)
        return results


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _observed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, list[tuple[str, type[Warning]]]]:
    """Run with one BLAS thread, as a worker would, so that `n_jobs` changes no rounding. Return the warnings too."""
    with warnings.catch_warnings(record=True) as caught, _thread_pools().limit(limits=1):
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", _EXPECTED_WARNING)
        result = work(*arguments)
    return result, [(str(warning.message), warning.category) for warning in caught]


def _prepare(table: Table, data: Dataset, split: Split, selector: Any, seed: int) -> tuple[Preparation, Fold]:
    def groups(rows: np.ndarray) -> np.ndarray | None:
        return None if data.groups is None else data.groups[rows]

    train = split.train
    preparation = Preparation(table.take(train), data.classes[data.y[train]], groups(train), selector, seed)

    def side(rows: np.ndarray) -> Rows:
        return Rows(preparation.views(table.take(rows)), data.y[rows], groups(rows))

    return preparation, Fold(side(train), side(split.test) if len(split.test) else None)


def _fit(candidate: Candidate, fold: Fold, inner: list[Fold], recipe: Recipe, seed: int) -> Member | np.ndarray | str:
    try:
        member = fit_member(candidate, fold.train, inner, recipe, seed)
        return member if fold.test is None else member.predict_proba(fold.test.views, recipe.task.classes)
    except Exception as error:  # a user's classifier may raise anything
        hint = " It got X's columns as they are; see preprocess=." if candidate.wants_raw_columns else ""
        return f"{type(error).__name__}: {str(error).strip()}{hint}"
