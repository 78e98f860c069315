"""From prepared training parts to a chosen and refitted ensemble."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.parts import Part, PreparedPart, inner_splits, out_of_fold_splits
from arise_jax.data.splits import Folds, Split
from arise_jax.ensemble.choice import EnsembleChoice, choose_ensemble
from arise_jax.ensemble.member import FittedCandidate, Recipe, fit_member
from arise_jax.ensemble.pool import Candidate
from arise_jax.support.cautions import Caution, caution, collecting
from arise_jax.support.errors import InputError, cause
from arise_jax.support.parameters import draw_seed
from arise_jax.support.threads import single_threaded_libraries

Result = TypeVar("Result")


class Workers(NamedTuple):
    n_jobs: int | None
    verbose: bool

    def run(self, title: str, tasks: Sequence[tuple[str, Callable[[], Result]]]) -> list[Result]:
        """Each task comes with the name that its cautions are to bear."""
        outcomes = Parallel(self.n_jobs, return_as="generator")(delayed(_observed)(work) for _, work in tasks)
        shown = tqdm(outcomes, title, len(tasks), disable=not self.verbose)
        results = []
        for (result, cautions), (name, _) in zip(shown, tasks, strict=True):
            results.append(result)
            for message, category in cautions:
                caution(f"{name}: {message}", category)
        return results


def _observed(work: Callable[[], Result]) -> tuple[Result, list[Caution]]:
    cautions: list[Caution] = []
    with collecting(cautions), single_threaded_libraries():
        return work(), cautions


class TrainedEnsemble(NamedTuple):
    choice: EnsembleChoice
    refitted: dict[str, FittedCandidate]
    candidate_probabilities: dict[str, np.ndarray]
    folds: np.ndarray
    """The fold that held out each sample."""
    failures: dict[str, str]


class _Fitted(NamedTuple):
    """One candidate on one part: the member, or its held-out probabilities, or why it failed."""

    member: FittedCandidate | None = None
    probabilities: np.ndarray = np.zeros(0)
    failure: str | None = None


@dataclass(frozen=True)
class Trainer:
    """An `APDHEClassifier`'s checked settings. Whoever uses it prepares the parts that it asks for."""

    pool: Mapping[str, Candidate]
    cv: Folds
    inner_cv: int
    recipe: Recipe
    choice_rules: Mapping[str, object]
    """Keyword arguments of `choose_ensemble`."""
    fewest_candidates: int
    refit_all: bool
    workers: Workers

    def parts(self, cohort: Cohort, rows: np.ndarray, rng: np.random.Generator) -> list[Part]:
        """A part for each out-of-fold split, and last one of all `rows`."""
        parts = []
        for split in [*out_of_fold_splits(cohort, rows, self.cv, rng), Split.without_test(rows)]:
            inner = inner_splits(cohort, split.train, self.inner_cv, rng)
            parts.append(Part(split, inner, draw_seed(rng)))
        return parts

    def train(self, parts: Sequence[PreparedPart], labels: Classes) -> TrainedEnsemble:
        """`labels` are those of the last part's rows."""
        *out_of_fold, whole = parts
        tests = [part.split.test for part in out_of_fold]
        by_sample = np.argsort(np.concatenate(tests))
        folds = np.repeat(np.arange(len(tests)), [len(test) for test in tests])[by_sample]

        by_fold, failures = self._fit("Folds", list(self.pool), out_of_fold, labels)
        held_out = {name: np.vstack([fit.probabilities for fit in fits])[by_sample] for name, fits in by_fold.items()}

        refitted: dict[str, FittedCandidate] = {}
        # A member may yet fail on the whole training set, and the choice is then made again without it.
        while True:
            usable = {name: probabilities for name, probabilities in held_out.items() if name not in failures}
            self._require_enough(len(usable), failures)
            rules = {"positive_class": labels.positive_class, **self.choice_rules}
            choice = choose_ensemble(usable, labels.values, folds, **rules)
            wanted = choice.ranking.index if self.refit_all else choice.members
            fitted, failed = self._fit("Refitting", [name for name in wanted if name not in refitted], [whole], labels)
            refitted |= {name: fit.member for name, [fit] in fitted.items() if fit.member is not None}
            failures |= failed
            if not failed:
                return TrainedEnsemble(choice, refitted, usable, folds, failures)

    def _fit(
        self, title: str, names: Sequence[str], parts: Sequence[PreparedPart], labels: Classes
    ) -> tuple[dict[str, list[_Fitted]], dict[str, str]]:
        """Each candidate's fits, if it succeeds on all parts; and the reasons of the others."""
        tasks = [
            (f"Candidate {name!r}", partial(_fit_candidate, self.pool[name], part, labels, self.recipe))
            for name in names
            for part in parts
        ]
        results = iter(self.workers.run(title, tasks))
        succeeded, failures = {}, {}
        for name in names:
            fits = [next(results) for _ in parts]
            reasons = [fit.failure for fit in fits if fit.failure is not None]
            if reasons:
                failures[name] = reasons[0]
                caution(f"Candidate {name!r} failed and is left out. {reasons[0]}")
            else:
                succeeded[name] = fits
        return succeeded, failures

    def _require_enough(self, n_left: int, failures: Mapping[str, str]) -> None:
        if n_left < self.fewest_candidates:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in failures.items())
            raise InputError(f"Fewer than {self.fewest_candidates} candidates are left. These failed:{reasons}")


def _fit_candidate(candidate: Candidate, part: PreparedPart, labels: Classes, recipe: Recipe) -> _Fitted:
    try:
        member = fit_member(candidate, part, labels, recipe)
        if part.fold.test is None:
            return _Fitted(member=member)
        return _Fitted(probabilities=member.predict_proba(part.fold.test.views, labels.classes))
    except Exception as error:  # a user's classifier may raise anything
        hint = " It got X's columns as they are; see preprocess=." if candidate.wants_raw_columns else ""
        return _Fitted(failure=cause(error) + hint)
