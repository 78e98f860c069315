"""One method's held-out predictions, gathered from the records of its folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.folds import OuterFold
from arise_jax.evaluation.influence import Statistic
from arise_jax.evaluation.interval import Measured, Repeat
from arise_jax.evaluation.jobs import FoldRecord, Job
from arise_jax.evaluation.runner import MemoryStore
from arise_jax.evaluation.scores import score_table


@dataclass(frozen=True)
class HeldOut:
    cohort: Cohort
    folds: list[OuterFold]
    records: list[FoldRecord]

    @classmethod
    def of(cls, cohort: Cohort, jobs: Sequence[Job], store: MemoryStore) -> "HeldOut":
        return cls(cohort, [job.fold for job in jobs], [store.record(job) for job in jobs])

    @cached_property
    def repeats(self) -> list[Repeat]:
        return self.repeats_of(lambda record: record.probabilities)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score_table(self.cohort.labels, self.cohort.patients, self.repeats)

    def repeats_of(self, probabilities_in: Callable[[FoldRecord], np.ndarray]) -> list[Repeat]:
        repeats = []
        for _, pairs in groupby(zip(self.folds, self.records, strict=True), key=lambda pair: pair[0].repeat):
            folds, records = zip(*pairs, strict=True)
            rows = np.concatenate([fold.split.test for fold in folds])
            numbers = np.concatenate([np.full(len(fold.split.test), fold.number) for fold in folds])
            probabilities = np.concatenate([probabilities_in(record) for record in records])
            calls = np.concatenate([record.calls for record in records])
            repeats.append(Repeat(rows, numbers, probabilities, calls).take(np.argsort(rows)))
        return repeats

    def headline(self) -> float:
        """Each repeat is scored by itself, and the scores are averaged."""
        outcome = self.cohort.outcome
        return float(np.mean([outcome.take(one.rows).headline(one.probabilities, one.calls) for one in self.repeats]))

    def measured(self, statistic: Statistic, repeats: Sequence[Repeat] | None = None) -> Measured:
        return Measured.of(statistic, self.cohort.labels, self.cohort.patients, repeats or self.repeats)

    def accuracy_by_budget(self) -> np.ndarray:
        """The judge's balanced accuracy. A class's sensitivity is its mean over the folds that held it out."""
        labels, sensitivities = self.cohort.labels, []
        for label in range(labels.n_classes):
            by_fold = []
            for fold, record in zip(self.folds, self.records, strict=True):
                members = labels.y[fold.split.test] == label
                if members.any():
                    by_fold.append((record.prefix_calls[..., members] == label).mean(axis=(1, 2)))
            sensitivities.append(np.mean(by_fold, axis=0))
        return np.mean(sensitivities, axis=0)
