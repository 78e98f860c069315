"""Each step and each tie-break of the selection, worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from arise_jax.ensemble import choose_ensemble, pairwise_diversity, pareto_layers, rank_candidates, youden_threshold
from arise_jax.ensemble.choice import first_best, order_candidates

Y = np.array([0, 0, 0, 0, 1, 1, 1, 1])
FOLDS = [0, 0, 1, 1, 0, 0, 1, 1]
CANDIDATES = {
    "a": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9, 0.6, 0.5],  # wrong on sample 3
    "b": [0.6, 0.1, 0.2, 0.55, 0.9, 0.4, 0.8, 0.7],  # wrong on 0, 3 and 5
    "c": [0.2, 0.1, 0.3, 0.1, 0.4, 0.35, 0.2, 0.45],  # calls nothing positive: wrong on 4 to 7
}


def test_scores_and_stability():
    table = rank_candidates(CANDIDATES, Y, FOLDS).sort_index()
    assert_allclose(table["auc"], [14 / 16, 14 / 16, 14.5 / 16])
    assert_allclose(table["balanced_accuracy"], [7 / 8, 5 / 8, 1 / 2])
    assert_allclose(table["f1"], [8 / 9, 6 / 9, 0])
    assert_allclose(2 * table["scaled_mcc"] - 1, [12 / 240**0.5, 4 / 240**0.5, 0])
    # The folds' AUCs are (1, 1/2), (3/4, 1) and (1, 3/4).
    assert_allclose(table["stability"], 1 / (1 + np.array([0.5, 0.25, 0.25]) / 2**0.5))
    assert table["layer"].tolist() == [1, 2, 1]
    assert rank_candidates(CANDIDATES, Y, FOLDS, stability_ddof=0).at["a", "stability"] == pytest.approx(0.8)


def test_layers_ignore_rounding_and_equals_share_one():
    assert pareto_layers([[0.3, 1], [0.1 + 0.2, 1], [0.3, 0.9], [0.2, 0.95], [0.1, 0.1]]).tolist() == [1, 1, 2, 2, 3]


def test_diversity():
    # a, b: N11 5, N00 1, N10 2, N01 0, so Q = 1; 2 calls differ. a, c: 3, 0, 4, 1, so Q = −1; 5 differ.
    # b, c: 2, 1, 3, 2, so Q = −1/2; 5 differ.
    ab, ac, bc = (2 / 8 + 0) / 2, (5 / 8 + 1) / 2, (5 / 8 + 3 / 4) / 2
    assert_allclose(pairwise_diversity(CANDIDATES, Y), [[np.nan, ab, ac], [ab, np.nan, bc], [ac, bc, np.nan]])
    table = rank_candidates(CANDIDATES, Y, FOLDS)
    assert table.index.tolist() == ["c", "a", "b"]
    assert_allclose(table["diversity"], [(ac + bc) / 2, (ab + ac) / 2, (ab + bc) / 2])


def test_q_beside_a_perfect_candidate():
    pair = {"perfect": Y, "a": CANDIDATES["a"]}
    assert pairwise_diversity(pair, Y).at["a", "perfect"] == (1 / 8 + 1 / 2) / 2
    assert pairwise_diversity(pair, Y, undefined_q=1).at["a", "perfect"] == 1 / 16
    assert pairwise_diversity(pair, Y, q_weight=1, q_transform=lambda q: 1 - abs(q)).at["a", "perfect"] == 1


KEYS = ["layer", "diversity", "stability", "auc", "balanced_accuracy", "f1", "scaled_mcc"]


@pytest.mark.parametrize("deciding", range(len(KEYS)))
def test_each_key_outranks_the_later_ones_and_the_name(deciding):
    # "z" is a rounding error behind on the earlier keys, ahead on the deciding one, and far behind on the later.
    lead = np.r_[np.full(deciding, -1e-12), 0.01, np.full(len(KEYS) - deciding - 1, -0.3)]
    table = pd.DataFrame([np.full(7, 0.5), 0.5 + lead], ["a", "z"], KEYS).assign(layer=[2, 1 if deciding == 0 else 2])
    assert order_candidates(table).index.tolist() == ["z", "a"]


def test_identical_candidates_go_by_name_and_make_the_smallest_ensemble():
    choice = choose_ensemble(dict.fromkeys(["c", "B", "a"], CANDIDATES["a"]), Y, FOLDS)
    assert choice.ranking.index.tolist() == ["a", "B", "c"]
    assert choice.members == ["a", "B"]


@pytest.mark.parametrize(
    ("p", "y", "expected"),
    [
        ([0.1, 0.2, 0.3, 0.4], [0, 0, 1, 1], 0.25),  # J = 1 at this midpoint alone
        ([0.1, 0.2, 0.6, 0.7], [0, 0, 1, 1], 0.5),  # 0.4 is as good, but further from 0.5
        ([0.1, 0.3, 0.7, 0.8], [0, 1, 0, 1], 0.75),  # J = 1/2 at 0.2 too
        ([0.1, 0.3, 0.7, 0.9], [0, 1, 0, 1], 0.2),  # 0.8 is as good and as near
        ([0.4, 0.5, 0.5, 0.9], [0, 1, 1, 1], 0.5),  # p = threshold is positive
        ([0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2], [0, 0, 1, 1], 0.5),  # rounding makes no midpoint
    ],
)
def test_threshold(p, y, expected):
    assert youden_threshold(p, y) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("larger", "size"),
    [([0.91, 0.3, 0.5], 3), ([0.9, 0.09, 0.5], 3), ([0.9, 0.1, 0.81], 3), ([0.9 + 1e-12, 0.1 - 1e-12, 0.8], 2)],
)
def test_the_size_goes_by_auc_then_brier_then_accuracy_then_fewer_members(larger, size):
    assert first_best(pd.DataFrame([[0.9, 0.1, 0.8], larger], [2, 3], ["auc", "brier", "balanced_accuracy"])) == size


def test_the_whole_choice():
    choice = choose_ensemble(CANDIDATES, Y, FOLDS)
    # c + a: .15 .15 .3 .4 | .6 .625 .4 .475, with one tie. All three: .3 .133 .267 .45 | .7 .55 .533 .55.
    assert_allclose(choice.sizes["auc"], [15.5 / 16, 1])
    assert_allclose(choice.sizes["threshold"], [0.4375, 0.5])
    assert_allclose(choice.sizes["balanced_accuracy"], [7 / 8, 1])
    assert choice.sizes.at[2, "brier"] == pytest.approx(
        np.mean(np.square([0.15, 0.15, 0.3, 0.4, 0.4, 0.375, 0.6, 0.525]))
    )
    assert (choice.members, choice.threshold, choice.best_single) == (["c", "a", "b"], 0.5, "c")
    assert_allclose(choice.probabilities[1], np.mean(list(CANDIDATES.values()), axis=0))
    assert choose_ensemble(CANDIDATES, Y, FOLDS, max_members=2, thresholds=[0.2, 0.9]).threshold == 0.2


def test_naming_the_positive_class():
    choice = choose_ensemble(pd.DataFrame(CANDIDATES), np.where(Y, "ill", "well"), FOLDS, positive_class="ill")
    pd.testing.assert_frame_equal(choice.ranking, rank_candidates(CANDIDATES, Y, FOLDS))
    assert_allclose(choice.probabilities["ill"], np.mean(list(CANDIDATES.values()), axis=0))


def test_more_classes_against_scikit_learns_metrics():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [30, 20, 10])
    pool = {name: np.array([rng.dirichlet(1 + row) for row in np.eye(3)[y]]) for name in "abcdefgh"}
    choice, calls = choose_ensemble(pool, y, np.arange(60) % 5), pool["a"].argmax(axis=1)
    expected = [
        metrics.roc_auc_score(y, pool["a"], multi_class="ovr"),
        metrics.balanced_accuracy_score(y, calls),
        metrics.f1_score(y, calls, average="macro"),
        (metrics.matthews_corrcoef(y, calls) + 1) / 2,
    ]
    assert_allclose(choice.ranking.loc["a", KEYS[3:]], expected)
    assert (choice.threshold, choice.sizes.index.tolist()) == (None, [2, 3, 4, 5, 6])
    mean, scores = choice.probabilities.to_numpy(), choice.comparison.loc["ensemble"]
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(y, mean))
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(y, (mean / [3, 2, 1]).argmax(1))
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"probabilities": {"a": CANDIDATES["a"]}}, "at least two"),
        ({"probabilities": CANDIDATES | {"d": np.arange(8.0)}}, "'d' has values"),
        ({"probabilities": CANDIDATES | {"d": np.full(8, np.nan)}}, "'d' has values"),
        ({"probabilities": pd.DataFrame(CANDIDATES)[::-1], "y": pd.Series(Y)}, "another order"),
        ({"folds": Y}, "no class 1"),
        ({"positive_class": "1"}, "not a label"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(ValueError, match=message):
        choose_ensemble(**{"probabilities": CANDIDATES, "y": Y, "folds": FOLDS} | changes)
