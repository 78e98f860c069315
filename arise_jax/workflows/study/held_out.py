"""One method's held-out predictions, gathered from the records of its folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.folds import OuterFold
from arise_jax.evaluation.interval import NOT_HELD_OUT, accuracy_interval
from arise_jax.evaluation.jobs import FoldRecord, Job
from arise_jax.evaluation.runner import MemoryStore


class Repeat(NamedTuple):
    """The samples that one repeat held out, in the cohort's order."""

    rows: np.ndarray
    folds: np.ndarray
    probabilities: np.ndarray
    calls: np.ndarray


@dataclass(frozen=True)
class HeldOut:
    cohort: Cohort
    folds: list[OuterFold]
    records: list[FoldRecord]

    @classmethod
    def of(cls, cohort: Cohort, jobs: Sequence[Job], store: MemoryStore) -> "HeldOut":
        return cls(cohort, [job.fold for job in jobs], [store.record(job) for job in jobs])

    def repeats(self) -> Iterator[Repeat]:
        for _, pairs in groupby(zip(self.folds, self.records, strict=True), key=lambda pair: pair[0].repeat):
            folds, records = zip(*pairs, strict=True)
            rows = np.concatenate([fold.split.test for fold in folds])
            numbers = np.concatenate([np.full(len(fold.split.test), fold.number) for fold in folds])
            probabilities = np.concatenate([record.probabilities for record in records])
            calls = np.concatenate([record.calls for record in records])
            order = np.argsort(rows)
            yield Repeat(rows[order], numbers[order], probabilities[order], calls[order])

    def scores(self) -> dict[str, float]:
        """Each repeat is scored by itself, and the scores are averaged."""
        by_repeat = [self.cohort.outcome.take(one.rows).scores(one.probabilities, one.calls) for one in self.repeats()]
        return {metric: float(np.mean([scores[metric] for scores in by_repeat])) for metric in by_repeat[0]}

    def headline(self) -> float:
        return self.scores()[self.cohort.outcome.metric]

    def interval(self) -> tuple[float, float]:
        y, repeats = self.cohort.labels.y, list(self.repeats())
        correct = np.zeros((len(repeats), len(y)), bool)
        folds = np.full(correct.shape, NOT_HELD_OUT)
        for number, repeat in enumerate(repeats):
            correct[number, repeat.rows] = repeat.calls == y[repeat.rows]
            folds[number, repeat.rows] = repeat.folds
        return accuracy_interval(correct, folds, y, self.cohort.groups)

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
