"""From a fitted estimator to plain arrays.

The converters read attributes and call no method. So they work as well on an estimator that was read from an old
file as mere data, without its class.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from arise_jax.classifiers.calibration import class_scores
from arise_jax.classifiers.linear import FittedDiscriminant
from arise_jax.classifiers.plain import Scorer
from arise_jax.data.values import Scaling
from arise_jax.model.members.forms import (
    LEAF,
    BalancedNeighbours,
    Foreign,
    Linear,
    NaiveBayes,
    Neighbours,
    Network,
    SupportVectors,
    Trees,
)
from arise_jax.support.schema import content_of, read


class TrainingSet(NamedTuple):
    """scikit-learn keeps some of what it learns private, so that is worked out again from here."""

    X: np.ndarray
    y: np.ndarray


class _Tree(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray


def plainest(estimator: Any, training: TrainingSet, classes: np.ndarray) -> Scorer:
    """Its plain form, if it has one and that gives the same scores under this release of scikit-learn."""
    try:
        plain = to_plain(type(estimator).__module__, type(estimator).__name__, estimator, training)
    except ValidationError:  # such as a prior of 0
        plain = None
    # Between the training samples, since on them the neighbours and the trees would agree too easily.
    probes = 0.61 * training.X + 0.39 * np.roll(training.X, 1, axis=0)
    if plain is not None and np.allclose(plain.scores(probes), class_scores(estimator, probes, classes), atol=1e-9):
        return plain
    return Foreign(estimator=estimator, classes=classes.tolist())


def to_plain(module: str, name: str, fitted: Any, training: TrainingSet) -> Scorer | None:
    """`module` and `name` are those of the estimator's class. None if it, or one of its settings, has no plain form."""
    converter = _CONVERTERS.get(f"{module.partition('.')[0]}.{name}")
    plain = None if converter is None else converter(fitted, training)
    # As a file would give it back, so that arrays which no file may hold are refused now.
    return None if plain is None else read(type(plain), content_of(plain))


def _linear(fitted: Any, training: TrainingSet) -> Linear:
    return Linear(coefficients=fitted.coef_, intercepts=fitted.intercept_)


def _naive_bayes(fitted: Any, training: TrainingSet) -> NaiveBayes:
    return NaiveBayes(prior=fitted.class_prior_, means=fitted.theta_, variances=fitted.var_)


def _svc(fitted: Any, training: TrainingSet) -> SupportVectors | None:
    if fitted.kernel not in ("linear", "rbf"):
        return None
    n_classes, n_features = len(fitted.classes_), fitted.support_vectors_.shape[1]
    gamma = fitted.gamma
    if isinstance(gamma, str):
        variance = training.X.var() if gamma == "scale" else 1
        gamma = 1 / (n_features * variance) if variance else 1

    # `dual_coef_` has a row for each class but the vector's own. With two classes, its signs are reversed.
    own_class = np.repeat(np.arange(n_classes), fitted.n_support_)[:, None]
    firsts, seconds = np.triu_indices(n_classes, 1)
    dual, sign = fitted.dual_coef_.T, -1 if n_classes == 2 else 1
    coefficients = (own_class == firsts) * dual[:, seconds - 1] + (own_class == seconds) * dual[:, firsts]
    return SupportVectors(
        means=np.zeros(n_features),
        scales=np.ones(n_features),
        vectors=fitted.support_vectors_,
        gamma=float(gamma) if fitted.kernel == "rbf" else None,
        coefficients=sign * coefficients,
        intercepts=sign * fitted.intercept_,
        combined_by="votes",
    )


def _neighbours(fitted: Any, training: TrainingSet) -> Neighbours | None:
    if fitted.metric != "minkowski" or fitted.metric_params or fitted.weights not in ("uniform", "distance"):
        return None
    return Neighbours(
        samples=training.X,
        labels=training.y,
        n_neighbors=int(fitted.n_neighbors),
        weights=fitted.weights,
        p=float(fitted.p),
        algorithm=fitted.algorithm,
        leaf_size=int(fitted.leaf_size),
    )


def _tree_or_forest(fitted: Any, training: TrainingSet) -> Trees:
    trees = [one.tree_ for one in getattr(fitted, "estimators_", [fitted])]
    shares = [_sklearn_tree(tree, tree.value[:, 0] / len(trees)) for tree in trees]
    return _joined(shares, np.zeros(len(fitted.classes_)), single_precision=True)


def _boosting(fitted: Any, training: TrainingSet) -> Trees | None:
    if fitted.loss != "log_loss" or fitted.init is not None:
        return None
    log_prior = np.log(fitted.init_.class_prior_)
    start = np.diff(log_prior) if len(log_prior) == 2 else log_prior - log_prior.mean()
    trees = []
    for stage in fitted.estimators_:
        for one, its_class in zip(stage, np.eye(len(start)), strict=True):
            trees.append(_sklearn_tree(one.tree_, fitted.learning_rate * one.tree_.value[:, 0] * its_class))
    return _joined(trees, start, single_precision=True)


def _our_network(fitted: Any, training: TrainingSet) -> Network:
    (origin, mean, spread), network = fitted._scaling, fitted._network
    return Network(
        means=origin + mean,
        scales=spread,
        first=network.first[: len(spread)],  # the other rows are padding
        first_bias=network.first_bias,
        second=network.second,
        second_bias=network.second_bias,
    )


def _our_discriminant(fitted: Any, training: TrainingSet) -> FittedDiscriminant:
    return fitted._fitted


def _our_svm(fitted: Any, training: TrainingSet) -> SupportVectors:
    scaling, (coefficients, intercepts, _, _) = Scaling.of(fitted._train), fitted._margins
    return SupportVectors(
        means=scaling.origin + scaling.mean,
        scales=scaling.spread,
        vectors=scaling.apply(fitted._train),
        gamma=float(fitted.gamma or 1 / len(scaling.spread)),
        coefficients=coefficients[0],
        intercepts=intercepts[0, 0],
        combined_by="sigmoids",
    )


def _our_neighbours(fitted: Any, training: TrainingSet) -> BalancedNeighbours:
    return BalancedNeighbours(samples=fitted._train, labels=fitted._y, n_neighbors=int(fitted.n_neighbors))


def _our_forest(fitted: Any, training: TrainingSet) -> Trees | None:
    forest = fitted._forest
    if not hasattr(forest, "splits"):
        return None
    votes = np.eye(len(fitted.classes_))[forest.leaf_classes.T] / fitted.n_estimators
    by_tree = zip(*(table[: forest.n_turns].T for table in forest.splits), votes, strict=True)
    return _joined([_replayed(*tree) for tree in by_tree], np.zeros(len(fitted.classes_)), single_precision=False)


def _replayed(nodes: np.ndarray, features: np.ndarray, thresholds: np.ndarray, votes: np.ndarray) -> _Tree:
    """The kernel's tree is a list of splits. The left child keeps its node's number, and the right gets turn + 1."""
    turns = np.flatnonzero(nodes >= 0).tolist()
    size = 2 * len(turns) + 1
    unset = np.full(size, LEAF)
    tree = _Tree(unset.copy(), unset.copy(), unset.copy(), np.zeros(size), np.zeros((size, votes.shape[1])))
    place_of = {0: 0}
    for count, turn in enumerate(turns):
        parent, left, right = place_of[nodes[turn]], 2 * count + 1, 2 * count + 2
        tree.left[parent], tree.right[parent] = left, right
        tree.features[parent], tree.thresholds[parent] = features[turn], thresholds[turn]
        place_of[nodes[turn]], place_of[turn + 1] = left, right
    tree.values[list(place_of.values())] = votes[list(place_of)]
    return tree


def _sklearn_tree(tree: Any, values: np.ndarray) -> _Tree:
    is_leaf = tree.children_left == LEAF
    features, thresholds = np.where(is_leaf, LEAF, tree.feature), np.where(is_leaf, 0, tree.threshold)
    return _Tree(tree.children_left, tree.children_right, features, thresholds, np.where(is_leaf[:, None], values, 0))


def _joined(trees: Sequence[_Tree], start: np.ndarray, *, single_precision: bool) -> Trees:
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    joined = _Tree(*map(np.concatenate, zip(*trees, strict=True)))
    offsets = np.where(joined.left == LEAF, 0, np.repeat(roots, sizes))
    nodes = joined._replace(left=joined.left + offsets, right=joined.right + offsets)
    return Trees(roots=roots, **nodes._asdict(), start=start, single_precision=single_precision)


_CONVERTERS: dict[str, Callable[[Any, TrainingSet], Scorer | None]] = {
    "sklearn.LogisticRegression": _linear,
    "sklearn.LinearDiscriminantAnalysis": _linear,
    "sklearn.GaussianNB": _naive_bayes,
    "sklearn.SVC": _svc,
    "sklearn.KNeighborsClassifier": _neighbours,
    "sklearn.DecisionTreeClassifier": _tree_or_forest,
    "sklearn.RandomForestClassifier": _tree_or_forest,
    "sklearn.ExtraTreesClassifier": _tree_or_forest,
    "sklearn.GradientBoostingClassifier": _boosting,
    "arise_jax.DiscriminantClassifier": _our_discriminant,
    "arise_jax.MLPClassifier": _our_network,
    "arise_jax.SVMClassifier": _our_svm,
    "arise_jax.KNNClassifier": _our_neighbours,
    "arise_jax.ForestClassifier": _our_forest,
}
