"""A study as jobs: the final model, the outer folds, and the same again for each shuffle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from arise_jax.compute.cautions import caution
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import FoldRule, Folds, Split
from arise_jax.errors import InputError
from arise_jax.evaluation.folds import OuterFold, outer_folds
from arise_jax.evaluation.jobs import Job, Shuffle
from arise_jax.evaluation.permutation import Shuffler
from arise_jax.workflows.study.methods import Methods

DATASET = "study"
UNSCORED_SHUFFLE = "A shuffle could not be scored, and counts against the result."

_OUTER_FOLDS = FoldRule(
    "Cross-validation", ", or use fewer folds", parameter="folds", fewest_folds=2, tests_every_stratum=False
)


@dataclass(frozen=True)
class Design:
    """The cross-validation, as the user asked for it."""

    folds: Folds
    repeats: int
    permutations: int
    seed: int

    def outer_folds(self, cohort: Cohort) -> list[OuterFold]:
        cohort.outcome.require_size(4, "A study, with its folds inside folds,")
        return outer_folds(cohort, self.folds, self.repeats, self.seed, _OUTER_FOLDS)

    def shuffles(self, cohort: Cohort) -> Iterator[Shuffle]:
        if not self.permutations:
            return
        shuffler = Shuffler(cohort)
        for number in range(self.permutations):
            rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[number]))
            yield Shuffle(number, shuffler.sources(rng))


@dataclass(frozen=True)
class StudyJobs:
    final: Job
    real: list[Job]
    """Every method in every outer fold."""
    by_shuffle: list[list[Job]]
    """The chosen method in the folds of each shuffle; no jobs if its folds cannot be made."""

    @classmethod
    def of(cls, cohort: Cohort, folds: list[OuterFold], methods: Methods, design: Design) -> Self:
        everything = OuterFold(0, 0, Split.without_test(cohort.all_rows), design.seed)
        return cls(
            final=Job(DATASET, methods.chosen, methods.alone, everything),
            real=[Job(DATASET, name, one, fold) for fold in folds for name, one in methods.procedures.items()],
            by_shuffle=[_shuffle_jobs(cohort, methods, design, shuffle) for shuffle in design.shuffles(cohort)],
        )

    def held_out(self) -> Iterator[Job]:
        """All but the final one."""
        yield from self.real
        for jobs in self.by_shuffle:
            yield from jobs


def _shuffle_jobs(cohort: Cohort, methods: Methods, design: Design, shuffle: Shuffle) -> list[Job]:
    design = replace(design, repeats=1) if methods.is_brief else design
    try:
        folds = design.outer_folds(shuffle.apply(cohort))
    except InputError as error:
        caution(f"{UNSCORED_SHUFFLE} {error}")
        return []
    if methods.is_brief:
        folds = [fold for fold in folds if fold.repeat == 0]
    return [Job(DATASET, methods.chosen, methods.for_calls, fold, shuffle, tolerated=(InputError,)) for fold in folds]
