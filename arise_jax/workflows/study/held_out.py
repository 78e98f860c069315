"""One method's held-out predictions, gathered from the records of its folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.intervals import Interval, Measured, Metric, Repeat
from arise_jax.data.splits import OuterFold
from arise_jax.evaluation.running.jobs import PANEL, FoldRecord, Job
from arise_jax.evaluation.running.runner import MemoryStore
from arise_jax.evaluation.scores import Scheme, measure, metrics_in, score_table
from arise_jax.model.predictor import Forecast


@dataclass(frozen=True)
class HeldOut:
    cohort: Cohort
    folds: list[OuterFold]
    records: list[FoldRecord]

    @classmethod
    def of(cls, cohort: Cohort, jobs: Sequence[Job], store: MemoryStore) -> "HeldOut":
        """The jobs are those of one method, and of one shuffle or none."""
        if jobs[0].shuffle is not None:
            cohort = jobs[0].shuffle.apply(cohort)
        return cls(cohort, [job.fold for job in jobs], [store.record(job) for job in jobs])

    @cached_property
    def repeats(self) -> list[Repeat]:
        return self.repeats_named(PANEL)

    @property
    def failures(self) -> list[str]:
        return [record.failure for record in self.records if record.failure is not None]

    @property
    def scheme(self) -> Scheme:
        return Scheme.FOLDS if self.cohort.sites is None else Scheme.SITES

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score_table(self.cohort.outcome, self.cohort.patients, self.repeats, self.scheme)

    def repeats_named(self, forecast: str) -> list[Repeat]:
        return self._gathered([record.forecasts[forecast] for record in self.records])

    def headline(self, n_repeats: int | None = None) -> float:
        """The mean headline score of the first so many repeats, or of all."""
        return self.cohort.outcome.mean_headline(self._parts(self.repeats[:n_repeats]))

    def measured(self, metric: str, repeats: Sequence[Repeat] | None = None) -> Measured:
        cohort, statistic = self.cohort, self._metrics[metric].statistic
        return measure(statistic, cohort.outcome, cohort.patients, repeats or self.repeats, self.scheme)

    def interval(self, metric: str, repeats: Sequence[Repeat] | None = None) -> Interval:
        return self._metrics[metric].interval(self.measured(metric, repeats))

    def headline_by_budget(self) -> np.ndarray:
        """The headline score of the judge, at each size of panel."""
        headlines = []
        for by_fold in zip(*(record.prefix_calls[:, 0] for record in self.records), strict=True):
            repeats = self._gathered([Forecast(scores[:, None], scores) for scores in by_fold])
            headlines.append(self.cohort.outcome.judged_headline(self._parts(repeats)))
        return np.array(headlines)

    @cached_property
    def _metrics(self) -> dict[str, Metric]:
        return metrics_in(self.cohort.outcome, self.cohort.patients, self.repeats)

    def _gathered(self, by_fold: Sequence[Forecast]) -> list[Repeat]:
        repeats = []
        for _, pairs in groupby(zip(self.folds, by_fold, strict=True), key=lambda pair: pair[0].repeat):
            folds, forecasts = zip(*pairs, strict=True)
            rows = np.concatenate([fold.split.test for fold in folds])
            numbers = np.concatenate([np.full(len(fold.split.test), fold.number) for fold in folds])
            predictions, calls = map(np.concatenate, zip(*forecasts, strict=True))
            repeats.append(Repeat(rows, numbers, predictions, calls).take(np.argsort(rows)))
        return repeats

    def _parts(self, repeats: Sequence[Repeat]) -> Sequence[Repeat]:
        """What is scored by itself: each repeat, or each site."""
        return repeats if self.scheme is Scheme.FOLDS else [site for one in repeats for site in one.by_fold()]
