"""Selection by one component alone: the comparators of the ARISE paper."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from arise_jax.classifiers.svm import SVMClassifier
from arise_jax.compute.plans import Plan
from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import FoldRule, make_splits
from arise_jax.kernels.components import COMPONENTS
from arise_jax.kernels.ties import best_first, levels
from arise_jax.selection.base import FoundPath, PathSelector
from arise_jax.selection.judges import Lineup, PrefixScorer
from arise_jax.selection.race import losses
from arise_jax.selection.scoring import ScoredSet, ScoreOption, Scoring
from arise_jax.support.messages import InputError
from arise_jax.support.parameters import RandomState, check_count, check_number, draw_seed
from arise_jax.support.progress import phase

_TUNED = {"pos": "whisker", "mi": "n_bins"}


@dataclass(repr=False, eq=False)
class FilterSelector(PathSelector):
    """Order the features by one of ARISE's components: its percentile, averaged over the pairs of classes.

    POS chooses its whisker and MI its number of bins by the race's loss in inner cross-validation, with an SVM as the
    only judge. Equal scores go to the lower column.

    Parameters
    ----------
    method : str, default "snr"
        "pos", "fisher", "snr", "welch", "bhattacharyya", "rank_auc" or "mi".
    n_features : int or "auto", default 10
        The size of the panel, or "auto".
    whisker, n_bins : number or list of numbers
        The values to choose from, of which the first wins a tie; or one value, for no tuning.
    tuning_budget : int, default 15
        The panel size at which those values are compared.
    include, exclude, max_features, size_cv, size_classifiers, cv, path_length, random_state, device, batch_size
        As for `ARISESelector`.

    Attributes
    ----------
    path_, n_selected_, size_curve_, components_
        As for `ARISESelector`.
    scores_ : ndarray
        The method's column of `components_`.
    best_params_ : dict
        The whisker or number of bins used, as a dict; empty for the other methods.
    tuning_ : DataFrame or None
        A DataFrame of each value's mean loss and its standard error; None where nothing was tuned.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(36, 50))
    >>> y = np.repeat(["a", "b", "c"], 12)
    >>> X[:, 7] += np.repeat([0, 3, 6], 12)
    >>> FilterSelector("snr", n_features=1).fit(X, y).summary()["feature"].tolist()
    ['x7']
    """

    method: str = "snr"
    n_features: int | str = 10
    _: KW_ONLY
    size_classifiers: Lineup | None = None
    whisker: float | Sequence[float] = (1.5, 1.0, 2.0)
    n_bins: int | Sequence[int] = (3, 2, 4)
    tuning_budget: int = 15
    cv: Any = 3
    random_state: RandomState = 0

    def _find_path(self, cohort: Cohort, rows: np.ndarray, rng: np.random.Generator) -> Plan[FoundPath]:
        options = self._options()
        way_out = f", or skip the tuning by giving {_TUNED.get(self.method)} one value"
        splits = make_splits(cohort, rows, self.cv, rng, FoldRule("Tuning", way_out)) if len(options) > 1 else []
        with phase("Scoring features"):
            row_sets = [rows, *(split.train for split in splits)]
            scored = yield Scoring(cohort, row_sets, [ScoreOption(**option) for option in options])
        self._check_cleaning(scored[0][0].variance, [fold.variance for fold in scored[0][1:]], way_out)

        best, self.tuning_ = 0, None
        if splits:
            with phase("Tuning"):
                paths = [[self._order(one, self.tuning_budget) for one in fold] for fold in zip(*scored, strict=True)]
                scorer = PrefixScorer(cohort, splits, [draw_seed(rng) for _ in splits])
                metrics = yield from scorer.metrics(paths[1:], [self.tuning_budget], {"svm": SVMClassifier()})
            loss, error = losses(metrics)
            best, self.tuning_ = int(levels(loss).argmin()), pd.DataFrame(options).assign(mean_loss=loss, se_loss=error)
        self._keep_components(scored[best][0])
        self.best_params_, self.scores_ = options[best], self.components_[:, COMPONENTS.index(self.method)]
        path = self._order(scored[best][0], self._n_steps)
        return path, {"score": self.scores_[path]}

    def _order(self, scored: ScoredSet, count: int) -> np.ndarray:
        kept, included = scored.kept, self._constraints.included
        best = kept[best_first(scored.components[kept, COMPONENTS.index(self.method)], count)]
        return pd.unique(np.r_[included[np.isin(included, kept)], best])[:count]

    def _options(self) -> list[dict[str, Any]]:
        if self.method not in COMPONENTS:
            raise InputError(f"Unknown method {self.method!r}. Choose from {', '.join(COMPONENTS)}.")
        check_count("tuning_budget", self.tuning_budget)
        values = {name: np.ravel(getattr(self, name)).tolist() or [None] for name in _TUNED.values()}
        for whisker in values["whisker"]:
            check_number("whisker", whisker, zero=True)
        for n_bins in values["n_bins"]:
            check_count("n_bins", n_bins, 2)
        name = _TUNED.get(self.method)
        return [{name: value} for value in values[name]] if name else [{}]
