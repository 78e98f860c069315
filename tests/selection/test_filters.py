import numpy as np
import pytest

from arise_jax import COMPONENTS, FilterSelector
from tests import oracle
from tests.data import awkward


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("method", COMPONENTS)
def test_order_equals_the_oracles(method, seed):
    X, y = awkward(seed, [9, 14, 13], 50)
    selector = FilterSelector(method).fit(X, y)
    filled, kept = oracle.clean(X, np.arange(36))
    scores = oracle.components(filled, y, **selector.best_params_)[0][:, COMPONENTS.index(method)]
    assert selector.path_.tolist() == kept[oracle.falling(scores)[:35]].tolist()
    assert selector.summary()["score"].tolist() == pytest.approx(np.sort(scores)[::-1][:10])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "name", "values"), [("pos", "whisker", [1.5, 1, 2]), ("mi", "n_bins", [3, 2, 4])])
def test_tuning_equals_the_oracles(method, name, values, seed):
    X, y = awkward(seed, [9, 14, 13], 50)
    ranks = np.array([(y[:row] == y[row]).sum() for row in range(36)])
    splits, folds = [(ranks % 3 != fold, ranks % 3 == fold) for fold in range(3)], []
    for train, test in splits:
        filled, _ = oracle.clean(X, train)
        scores = [oracle.components(filled[train], y[train], **{name: value})[0] for value in values]
        folds.append([filled, y, train, test, [oracle.falling(P[:, COMPONENTS.index(method)]) for P in scores], 0])
    order, loss, _ = oracle.stage(folds, np.arange(3), [15], [oracle.svm])
    selector = FilterSelector(method, cv=splits).fit(X, y)
    assert selector.tuning_["mean_loss"][order].tolist() == pytest.approx(loss)
    assert selector.best_params_ == {name: values[order[loss <= loss[0] + 1e-9].min()]}


def test_one_value_needs_no_folds():
    X, y = awkward(0, [2, 21, 13], 50)
    with pytest.raises(ValueError, match="giving n_bins one value"):
        FilterSelector("mi").fit(X, y)
    assert FilterSelector("mi", n_bins=3).fit(X, y).tuning_ is None
