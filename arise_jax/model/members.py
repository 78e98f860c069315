"""An ensemble's members as plain arrays, which predict under any release of scikit-learn, and their converters.

The converters read attributes and call no method. So they work as well on an estimator that was read from an old
file as mere data, without its class.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import PlainValidator, PositiveInt, ValidationError
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn.neighbors import KNeighborsClassifier

from arise_jax.classifiers.calibration import class_scores
from arise_jax.classifiers.knn import KNNClassifier
from arise_jax.classifiers.linear import FittedDiscriminant
from arise_jax.classifiers.plain import Scorer, for_each_class
from arise_jax.data.values import Scaling
from arise_jax.support.messages import cause
from arise_jax.support.schema import (
    Label,
    Matrix,
    Positions,
    Positive,
    PositiveMatrix,
    PositiveVector,
    Vector,
    by_kind,
    content_of,
    n_margins,
    read,
)

LEAF = -1


class Linear(Scorer):
    kind = "linear"
    coefficients: Annotated[Matrix, "margins features"]
    intercepts: Annotated[Vector, "margins"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        return for_each_class(X @ self.coefficients.T + self.intercepts)


class NaiveBayes(Scorer):
    kind = "naive_bayes"
    prior: Annotated[PositiveVector, "classes"]
    means: Annotated[Matrix, "classes features"]
    variances: Annotated[PositiveMatrix, "classes features"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        deviance = (X[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)
        return softmax(np.log(self.prior) - deviance.sum(axis=2) / 2, axis=1)


class _Standardising(Scorer):
    """For our own classifiers, which standardise their input themselves."""

    means: Annotated[Vector, "features"]
    scales: Annotated[PositiveVector, "features"]

    def standardised(self, X: np.ndarray) -> np.ndarray:
        return (X - self.means) / self.scales


class Network(_Standardising):
    kind = "network"
    first: Annotated[Matrix, "features units"]
    first_bias: Annotated[Vector, "units"]
    second: Annotated[Matrix, "units classes"]
    second_bias: Annotated[Vector, "classes"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        hidden = np.maximum(0, self.standardised(X) @ self.first + self.first_bias)
        return softmax(hidden @ self.second + self.second_bias, axis=1)


class SupportVectors(_Standardising):
    """A machine for each pair of classes, whose margin is positive for the pair's first class."""

    kind = "svm"
    holds_samples = True
    vectors: Annotated[Matrix, "vectors features"]
    gamma: Positive | None
    """Of the RBF kernel; None for the linear one."""
    coefficients: Annotated[Matrix, "vectors pairs"]
    intercepts: Annotated[Vector, "pairs"]
    combined_by: Literal["votes", "sigmoids"]
    """How margins become scores: as in scikit-learn's `SVC`, or as in our `SVMClassifier`."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        X = self.standardised(X)
        if self.gamma is None:
            kernel = X @ self.vectors.T
        else:
            kernel = np.exp(-self.gamma * cdist(X, self.vectors, "sqeuclidean"))
        margins = kernel @ self.coefficients + self.intercepts

        n_pairs = len(self.intercepts)
        n_classes = round((1 + np.sqrt(1 + 8 * n_pairs)) / 2)
        firsts, seconds = (np.eye(n_classes)[side] for side in np.triu_indices(n_classes, 1))
        if self.combined_by == "sigmoids":
            return (expit(margins) @ firsts + expit(-margins) @ seconds) / n_pairs
        confidence = margins @ (firsts - seconds)
        if n_classes == 2:
            return confidence
        votes = (margins >= 0) @ firsts + (margins < 0) @ seconds
        # Squeezed to within ±1/3, the confidence only breaks ties.
        return votes + confidence / (3 * (np.abs(confidence) + 1))

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_axes(features=n_features, pairs=n_classes * (n_classes - 1) // 2)


class _AmongSamples(Scorer):
    """Nearest neighbours, whose whole model is the training set."""

    holds_samples = True
    samples: Annotated[Matrix, "samples features"]
    labels: Annotated[Positions, "samples"]
    n_neighbors: PositiveInt

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        if set(self.labels.tolist()) != set(range(n_classes)):
            raise ValueError("labels must hold each class's position, and no other")


class Neighbours(_AmongSamples):
    """As scikit-learn's."""

    kind = "neighbours"
    weights: Literal["uniform", "distance"]
    p: Positive
    # These two decide only which of several equally distant samples is taken.
    algorithm: Literal["auto", "ball_tree", "kd_tree", "brute"]
    leaf_size: PositiveInt

    def scores(self, X: np.ndarray) -> np.ndarray:
        settings = {name: getattr(self, name) for name in ("n_neighbors", "weights", "p", "algorithm", "leaf_size")}
        return KNeighborsClassifier(**settings).fit(self.samples, self.labels).predict_proba(X)

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        if self.n_neighbors > len(self.samples):
            raise ValueError("n_neighbors exceeds the number of samples")


class BalancedNeighbours(_AmongSamples):
    """As our `KNNClassifier`."""

    kind = "balanced_neighbours"

    def scores(self, X: np.ndarray) -> np.ndarray:
        return KNNClassifier(self.n_neighbors, device="cpu").fit(self.samples, self.labels).predict_proba(X)


class Trees(Scorer):
    """Forests and boosting: a sum over trees of the values in the leaf that a sample reaches.

    The nodes of all trees are in one list. A sample goes left if its feature is at most the threshold.
    """

    kind = "trees"
    # Their thresholds lie between neighbouring samples, and they have a leaf for every few of them.
    holds_samples = True
    roots: Positions
    left: Annotated[Positions, "nodes"]
    right: Annotated[Positions, "nodes"]
    features: Annotated[Positions, "nodes"]
    thresholds: Annotated[Vector, "nodes"]
    values: Annotated[Matrix, "nodes scores"]
    """What each leaf adds to `start`."""
    start: Annotated[Vector, "scores"]
    single_precision: bool
    """Whether values are rounded to float32 first, as scikit-learn's trees do."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        X = np.clip(X, -1e38, 1e38).astype(np.float32) if self.single_precision else X
        nodes = np.tile(self.roots, (len(X), 1))
        while (self.left[nodes] != LEAF).any():
            goes_left = np.take_along_axis(X, self.features[nodes], axis=1) <= self.thresholds[nodes]
            children = np.where(goes_left, self.left[nodes], self.right[nodes])
            nodes = np.where(children == LEAF, nodes, children)
        return for_each_class(self.start + self.values[nodes].sum(axis=1))

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_axes(scores=n_margins(n_classes) if len(self.start) == 1 else n_classes)
        check_nodes(self.left, self.right, self.features, n_features)
        if not len(self.roots) or self.roots.min() < 0 or self.roots.max() >= len(self.left):
            raise ValueError("roots must name some of the nodes")
        if self.features.max() >= n_features:
            raise ValueError("a leaf names a feature that is not there")


def check_nodes(left: np.ndarray, right: np.ndarray, features: np.ndarray, n_features: int) -> None:
    """Children must follow their parents, so that every walk stays within the arrays and ends."""
    parents = np.flatnonzero((left != LEAF) | (right != LEAF))
    for children in (left[parents], right[parents]):
        if ((children <= parents) | (children >= len(left))).any():
            raise ValueError("a tree has a node whose child does not follow it")
    if ((features[parents] < 0) | (features[parents] >= n_features)).any():
        raise ValueError("a tree splits on a feature that is not there")


class Foreign(Scorer):
    """An estimator that has no plain form. A file holds only its name, and the object goes to a file of skops."""

    kind = "skops"
    holds_samples = True
    estimator: Annotated[Any, PlainValidator(lambda name, info: info.context.estimators[name])]
    classes: Annotated[list[Label], "classes"]

    def scores(self, X: np.ndarray) -> np.ndarray:
        # A copy, since some estimators work in place.
        return class_scores(self.estimator, X.copy(), np.array(self.classes))

    def check(self, n_features: int, n_classes: int) -> None:
        super().check(n_features, n_classes)
        try:
            self.scores(np.zeros((1, n_features)))
        except Exception as error:  # a user's classifier may raise anything
            raise ValueError(f"the estimator fails with {cause(error)}") from error


AnyScorer = Annotated[
    Scorer,
    by_kind(
        Linear, NaiveBayes, Network, SupportVectors, Neighbours, BalancedNeighbours, Trees, FittedDiscriminant, Foreign
    ),
]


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
