"""A learner that is trained within sites, and calibrated on each site left out in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from arise_jax.compute.plans import Plan, side_by_side
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import Fold, Part, PreparedPart, Rows, Views
from arise_jax.data.preparation.selection import views_within_sites
from arise_jax.data.splits import Split, site_splits
from arise_jax.learners.aiming import aimed
from arise_jax.learners.base import BriefLearner, Learned, Learner
from arise_jax.model.classes import ClassPredictor
from arise_jax.model.sites import SiteLines, SiteRule, Way

# A smaller gain is not worth making one sample's call depend on others.
_LEAST_GAIN = 0.02


@dataclass(frozen=True)
class SiteLearner(Learner):
    """It is fitted once for samples that come alone, and once for a site that is standardised on its own."""

    learner: BriefLearner
    specificity: float | None = None
    """If given, the threshold of each way aims at this."""
    standardises_sites: ClassVar = True

    def parts(self, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        splits = inner_site_splits(cohort, train)
        return [Part(Split.without_test(train), splits, seed)] if splits else self.learner.parts(cohort, train, seed)

    def fit(self, cohort: Cohort, parts: Sequence[PreparedPart]) -> Plan[Learned]:
        [part] = parts
        assert cohort.sites is not None
        fits = [self._fit(cohort, _viewed(part, cohort.sites, way)) for way in (Way.SINGLE_SAMPLE, Way.STANDARDISED)]
        single, standardised = yield from side_by_side(fits)
        train = part.split.train
        # One training site can give no evidence, and more often than not it helps.
        helps = not inner_site_splits(cohort, train) or self._standardising_helps(single, standardised, cohort)
        values = part.fold.train.views.prepared
        rule = SiteRule.learn(values, cohort.sites[train], cohort.outcome.take(train), standardises=helps)
        return single._replace(for_sites=(standardised, rule))

    def _fit(self, cohort: Cohort, part: PreparedPart) -> Plan[Learned]:
        learner = replace(self.learner, gets_views=True)
        learned = yield from learner.fit(cohort, [part])
        if self.specificity is None:
            return learned
        return (yield from aimed(learned, self.specificity, learner, part, cohort.labels))

    def _standardising_helps(self, single: Learned, standardised: Learned, cohort: Cohort) -> bool:
        assert cohort.sites is not None
        sites = cohort.sites[single.held_out_rows]
        gains = [_score(standardised, cohort, sites) - _score(single, cohort, sites)]
        if not isinstance(single.predictor, ClassPredictor):
            # Such scores only rank the samples, so within a site they cannot see that all its predictions are shifted.
            together = np.zeros(len(sites))
            gains.append(_score(standardised, cohort, together) - _score(single, cohort, together))
        if self.specificity is not None:
            misses = [_miss(self.specificity, one, cohort, sites) for one in (single, standardised)]
            gains.append(misses[0] - misses[1])
        return max(gains) > _LEAST_GAIN


def inner_site_splits(cohort: Cohort, train: np.ndarray) -> list[Split]:
    """The splits that leave out one of the training sites, and can be trained and scored."""
    outcome = cohort.outcome
    return [
        split
        for split in site_splits(cohort, train).values()
        if outcome.sizes(split.train).min() >= 2 and outcome.take(split.test).varies
    ]


def _viewed(part: PreparedPart, sites: np.ndarray, way: Way) -> PreparedPart:
    def with_values(rows: Rows, values: np.ndarray) -> Rows:
        return rows._replace(views=Views(raw=values, prepared=values))

    def viewed(fold: Fold, split: Split) -> Fold:
        training = fold.train.views.prepared
        train = with_values(fold.train, views_within_sites(training, sites[split.train]))
        if fold.test is None:
            return Fold(train, None)
        if way is Way.STANDARDISED:
            test = views_within_sites(fold.test.views.prepared, sites[split.test])
        else:
            test = SiteLines.learn(training).views(fold.test.views.prepared)
        return Fold(train, with_values(fold.test, test))

    inner = [viewed(fold, split) for fold, split in zip(part.inner, part.inner_splits, strict=True)]
    return part._replace(fold=viewed(part.fold, part.split), inner=inner)


def _score(learned: Learned, cohort: Cohort, groups: np.ndarray) -> float:
    """The mean of the headline score over those groups of the held-out samples."""
    predictor, rows = learned.predictor, learned.held_out_rows
    calls = predictor.calls(learned.held_out) if isinstance(predictor, ClassPredictor) else learned.held_out[:, 0]
    members = [groups == group for group in np.unique(groups)]
    return float(np.mean([cohort.outcome.take(rows[one]).headline(calls[one]) for one in members]))


def _miss(specificity: float, learned: Learned, cohort: Cohort, sites: np.ndarray) -> float:
    """How far a held-out site's own specificity lies from the aim, on average."""
    assert isinstance(learned.predictor, ClassPredictor)
    positive, calls = cohort.labels.positive, learned.predictor.calls(learned.held_out)
    is_negative = cohort.labels.y[learned.held_out_rows] != positive
    reached = [np.mean(calls[is_negative & (sites == site)] != positive) for site in np.unique(sites[is_negative])]
    return float(np.mean(np.abs(np.array(reached) - specificity)))
