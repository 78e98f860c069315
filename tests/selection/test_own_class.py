"""The recipe for a new selector, from the manual."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from arise_jax import ARISESelector, CorrelationPathSelector, PairErrorSelector
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.graded import Graded
from arise_jax.selection.base import PathSelector
from tests.data import MARKERS, planted


@dataclass(eq=False, repr=False)
class VarianceSelector(PathSelector):
    n_features: int | str = 10
    _: KW_ONLY
    max_features: int = 6
    size_cv: Any = 3
    size_classifiers: Any = None
    path_length: int = 8
    random_state: int = 0

    def _find_path(self, cohort, rows, rng):
        yield from ()
        spread = cohort.columns(slice(None), rows)[rows].var(axis=0)
        order = np.argsort(-spread, kind="stable")
        path = pd.unique(np.r_[self._constraints.included, order[~np.isin(order, cohort.excluded)]])[: self._n_steps]
        return path, {"variance": spread[path]}


def test_a_path_is_all_that_a_new_selector_must_find():
    X, y = planted(shift=4)
    selector = VarianceSelector(3, include=[0], exclude=MARKERS[:1]).fit(X, y)
    np.testing.assert_array_equal(selector.transform(X), X[:, [0, *MARKERS[1:]]])
    assert selector.summary().loc[1, ["feature", "included"]].tolist() == ["x0", True]
    assert set(VarianceSelector("auto").fit(X, y).get_support(indices=True)) <= set(MARKERS)
    assert (selector.outcomes, selector.is_brief, selector.shortened(2, 3)) == (Classes, True, selector)


class Shortlist(PairErrorSelector):
    def __init__(self, size=3):
        super().__init__(size, exclude=MARKERS[:1])
        self.size = size


def test_a_subclass_may_write_its_own_constructor():
    selector = clone(Shortlist(2))
    assert (repr(selector), selector.get_params()) == ("Shortlist(size=2)", {"size": 2})
    assert selector.fit(*planted(shift=4)).get_support(indices=True).tolist() == list(MARKERS[1:])


def test_our_selectors_answer_for_themselves():
    X, y = planted()
    assert (CorrelationPathSelector.outcomes, ARISESelector.is_brief) == (Graded, False)
    whole = PairErrorSelector(2, screen_size=1)
    short = whole.shortened(4, n_effects=3)
    assert short.fit(X, y).path_.tolist() == whole.fit(X, y).path_[:4].tolist()
