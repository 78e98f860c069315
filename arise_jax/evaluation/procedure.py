"""The whole procedure on one training set: preparation, then a selector, then a learner."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from arise_jax.compute.plans import Plan, shared
from arise_jax.data.cohort import Cohort
from arise_jax.data.parts import Fold, Part, PreparedPart, Rows, Views
from arise_jax.data.preparation.panel import PanelScaling
from arise_jax.data.splits import Split
from arise_jax.evaluation.entrants import Selector, find_path
from arise_jax.learners.aiming import aimed
from arise_jax.learners.base import Learned, Learner
from arise_jax.learners.logistic import LogisticLearner
from arise_jax.learners.within_sites import SiteLearner, inner_site_splits
from arise_jax.model.panel import ForSites, PanelModel
from arise_jax.model.predictor import Predictor
from arise_jax.selection.judges import Judge
from arise_jax.selection.sizing import InnerPath, choose_size

Preparation: TypeAlias = Callable[[Cohort, np.ndarray], Cohort]
"""From a cohort and its training rows to the cohort that a selector gets. It must not read the outcome."""


@dataclass(frozen=True)
class AutomaticSize:
    """The size that `judge` finds best for this selector. Procedures that are compared at one size share it."""

    selector: Selector
    judge: Judge
    n_included: int
    largest: int
    judges_prepared: bool = False
    """Whether the judge gets the training set as the selector does, as it must where sites differ in scale."""


class Fitted(NamedTuple):
    path: np.ndarray
    model: PanelModel | None = None


@dataclass(frozen=True)
class Procedure:
    """Each step learns only from the training set at hand, which is a job's own or one of the learner's parts."""

    preparation: Preparation | None
    """Without one, the selector gets the values as they are."""
    selector: Selector
    path_length: int
    """The least length of the path. A larger panel lengthens it."""
    learner: Learner | None = None
    """Without one, the procedure ends with the path."""
    size: int | AutomaticSize = 0
    """How many features the learner gets."""
    judge: Judge | None = None
    budgets: Sequence[int] = ()
    """The prefixes of the path that `judge` scores on a job's held-out rows."""
    specificity: float | None = None
    """If given, the threshold aims at this, in place of the learner's own."""
    uses_clinical: bool = False
    """Whether the model also gets the cohort's clinical predictors, alone and with the panel."""

    @classmethod
    def of_path(cls, selector: Selector, judge: Judge, budgets: Sequence[int]) -> "Procedure":
        """One that gives the selector the values as they are, and ends with judging its path."""
        return cls(None, selector, max(budgets), judge=judge, budgets=budgets)

    def fit(self, cohort: Cohort, train: np.ndarray, seed: int) -> Plan[Fitted]:
        """Of the cohort's samples, only the rows `train` are learned from."""
        finder = _PathFinder(cohort, self.preparation, seed)
        if self.learner is None:
            [path] = yield from finder.paths(self.selector, [train], [*self.budgets, self.path_length])
            return Fitted(path)

        size = self.size
        if isinstance(size, AutomaticSize):
            size = yield from _automatic_size(size, finder, train)
        length = max(size, self.path_length)

        prepared = []
        # A part at a time, since each of its training sets may need an adjusted copy of the matrix.
        for part in self._parts(self.learner, cohort, train, seed):
            *inner_paths, path = yield from finder.paths(self.selector, training_sets(part), [length])
            prepare = partial(_fold, cohort, leaves_sites_apart=self.learner.standardises_sites)
            inner = [prepare(one[:size], split)[1] for one, split in zip(inner_paths, part.inner, strict=True)]
            scaling, fold = prepare(path[:size], part.split)
            prepared.append(PreparedPart(part.split, fold, part.inner, inner, part.seed))
        learned = yield from self._learned(self.learner, cohort, prepared)
        model = _model(cohort, path[:size], scaling, self._finished(learned, cohort))
        if learned.for_sites is not None:
            standardised, rule = learned.for_sites
            model = replace(model, sites=ForSites(self._finished(standardised, cohort), rule))
        return Fitted(path, model)

    def _parts(self, learner: Learner, cohort: Cohort, train: np.ndarray, seed: int) -> list[Part]:
        """The learner's. A threshold that is to hold at a new site must be found on sites that were left out."""
        parts = learner.parts(cohort, train, seed)
        if self.specificity is None or cohort.sites is None or len(parts) > 1 or not parts[0].inner:
            return parts
        return [parts[0]._replace(inner=inner_site_splits(cohort, train) or parts[0].inner)]

    def _learned(self, learner: Learner, cohort: Cohort, parts: list[PreparedPart]) -> Plan[Learned]:
        """What the learner makes of its parts, with the threshold that was asked for."""
        if isinstance(learner, SiteLearner):
            return (yield from replace(learner, specificity=self.specificity).fit(cohort, parts))
        learned = yield from learner.fit(cohort, parts)
        if self.specificity is None:
            return learned
        return (yield from aimed(learned, self.specificity, learner, parts[-1], cohort.labels))

    def _finished(self, learned: Learned, cohort: Cohort) -> Predictor:
        """With the clinical predictors, if they were asked for."""
        predictor, held_out, rows, _ = learned
        if self.uses_clinical:
            predictor = predictor.with_clinical(cohort.clinical.iloc[rows], cohort.outcome.take(rows), held_out)
        return predictor


def training_sets(part: Part) -> list[np.ndarray]:
    """Those of the inner splits, and last the part's own."""
    return [split.train for split in (*part.inner, part.split)]


class _PathFinder:
    """Finds each path once: within a fit it remembers them, and fits that run side by side share them."""

    def __init__(self, cohort: Cohort, preparation: Preparation | None, seed: int) -> None:
        self.cohort = cohort
        self.seed = seed
        self._preparation = preparation
        self._found: dict[Hashable, np.ndarray] = {}

    def paths(self, selector: Selector, row_sets: list[np.ndarray], budgets: list[int]) -> Plan[list[np.ndarray]]:
        keys = [(self.identity_of(rows), id(selector), tuple(budgets)) for rows in row_sets]
        new = {key: rows for key, rows in zip(keys, row_sets, strict=True) if key not in self._found}
        found = yield from shared({key: self._path(selector, rows, budgets) for key, rows in new.items()})
        self._found.update(zip(new, found, strict=True))
        return [self._found[key] for key in keys]

    def identity_of(self, rows: np.ndarray) -> Hashable:
        return id(self.cohort), id(self._preparation), self.seed, rows.tobytes()

    def _path(self, selector: Selector, rows: np.ndarray, budgets: list[int]) -> Plan[np.ndarray]:
        # A preparation knows no outcome, so the shuffles of one training set share it.
        values = id(self.cohort.X), id(self._preparation), rows.tobytes()
        [prepared] = yield from shared({values: self.prepared(rows)})
        if prepared.outcome is not self.cohort.outcome:
            prepared = replace(prepared, outcome=self.cohort.outcome)
        return (yield from find_path(selector, prepared, rows, budgets, self.seed))

    def prepared(self, rows: np.ndarray) -> Plan[Cohort]:
        yield from ()  # a plan only so that it can be shared
        return self.cohort if self._preparation is None else self._preparation(self.cohort, rows)


def _automatic_size(rule: AutomaticSize, finder: _PathFinder, train: np.ndarray) -> Plan[int]:
    cohort, seed = finder.cohort, finder.seed
    # In the logistic learner's folds, so that it finds their paths already made.
    [part] = LogisticLearner().parts(cohort, train, seed)
    *inner_paths, path = yield from finder.paths(rule.selector, training_sets(part), [rule.largest])
    inner = [InnerPath(split, one, seed) for split, one in zip(part.inner, inner_paths, strict=True)]
    if rule.judges_prepared:
        cohort = yield from finder.prepared(train)
    choosing = choose_size(cohort, inner, rule.n_included, min(rule.largest, len(path)), rule.judge)
    [choice] = yield from shared({(finder.identity_of(train), id(rule)): choosing})
    return choice.size


def _fold(cohort: Cohort, panel: np.ndarray, split: Split, *, leaves_sites_apart: bool) -> tuple[PanelScaling, Fold]:
    def side(rows: np.ndarray, values: np.ndarray) -> Rows:
        return Rows(Views(raw=values, prepared=values), cohort.outcome.strata[rows], cohort.groups_of(rows))

    scaling, train = PanelScaling.learn(cohort, panel, split.train, leaves_sites_apart=leaves_sites_apart)
    test = side(split.test, scaling.apply_to_rows(cohort, panel, split.test)) if len(split.test) else None
    return scaling, Fold(side(split.train, train), test)


def required_columns(cohort: Cohort, panel: np.ndarray, scaling: PanelScaling) -> np.ndarray:
    """The columns that a new sample must have for this panel."""
    return cohort.transform.columns_needed(pd.unique(np.append(panel, scaling.reference)), cohort.n_features)


def _model(cohort: Cohort, panel: np.ndarray, scaling: PanelScaling, predictor: Predictor) -> PanelModel:
    def names(columns: np.ndarray) -> list[str]:
        return list(map(str, cohort.features[columns]))

    required = required_columns(cohort, panel, scaling)
    return PanelModel(
        features=names(panel),
        required_features=names(required),
        transform=cohort.transform.name,
        zeros_missing=cohort.transform.zeros_missing,
        batch_name=cohort.batch_name,
        scaling=scaling,
        predictor=predictor,
        reference_features=names(scaling.reference),
        steps=cohort.transform.of_columns(required).steps,
    )
