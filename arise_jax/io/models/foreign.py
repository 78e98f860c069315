"""Members of a user's own pool that have no plain form. They are stored as scikit-learn's objects, with skops."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator

from arise_jax.classifiers.mlp import MLPClassifier, _Network
from arise_jax.data.values import Scaling
from arise_jax.io.models.archive import Archive, full_name, nodes_in
from arise_jax.model.members.trees import check_nodes
from arise_jax.support.errors import import_extra
from arise_jax.support.wording import some

# Our network may sit inside a Pipeline. Files name its classes as format 1 did, wherever they live now.
_OUR_CLASSES = {
    "arise_jax.classifiers.mlp.MLPClassifier": MLPClassifier,
    "arise_jax.classifiers.mlp._Network": _Network,
    "arise_jax.core.dataset.Scaling": Scaling,
}
_PRESENT_NAMES = {stored: f"{one.__module__}.{one.__name__}" for stored, one in _OUR_CLASSES.items()}
_STORED_NAMES = {present: stored for stored, present in _PRESENT_NAMES.items()}

# Compiled code follows the indices in these without checking them, so we check them first.
_DECISION_TREE = "sklearn.tree._tree.Tree"
_SEARCH_TREES = {"sklearn.neighbors._kd_tree.KDTree", "sklearn.neighbors._ball_tree.BallTree"}
# Beyond the types that skops accepts by itself.
_ACCEPTED = {
    *_PRESENT_NAMES.values(),
    _DECISION_TREE,
    *_SEARCH_TREES,
    "numpy.dtype",
    *(
        f"sklearn.metrics._dist_metrics.{name}Distance64"
        for name in ("Euclidean", "Manhattan", "Minkowski", "Chebyshev", "Canberra", "BrayCurtis", "Hamming")
    ),
    *(f"sklearn._loss._loss.Cy{name}" for name in ("Hinge", "HalfBinomialLoss", "HalfMultinomialLoss")),
}


def dump_members(members: Mapping[str, BaseEstimator]) -> bytes:
    return Archive(import_extra("skops.io", "study").dumps(dict(members))).rewritten(members, _STORED_NAMES)


def load_members(archive: Archive, names: Collection[str], written_by: str | None) -> dict[str, BaseEstimator]:
    """`written_by` is the release of scikit-learn that fitted them."""
    skops, content = import_extra("skops.io", "study"), archive.rewritten(names, _PRESENT_NAMES)
    types = skops.get_untrusted_types(data=content)
    refused = [name for name in types if name not in _ACCEPTED]
    if refused:
        raise ValueError(f"its members hold {some(refused)}, which cannot be loaded safely")
    for name in names:
        _check_indices(archive, name)

    if written_by is None or written_by.split(".")[:2] == sklearn.__version__.split(".")[:2]:
        return skops.loads(content, trusted=types)
    mismatch = f"{some(names)} came from scikit-learn {written_by}, but this is {sklearn.__version__}"
    warnings.warn(f"The members {mismatch}. They may predict otherwise: install that release.", stacklevel=4)
    try:
        return skops.loads(content, trusted=types)
    except Exception as error:  # another release's objects may fail in any way
        raise ValueError(f"its members {mismatch}. Install that release") from error


def _check_indices(archive: Archive, member: str) -> None:
    for node in nodes_in(archive.members[member]):
        if full_name(node) in _SEARCH_TREES:
            _check_search_tree(archive.value(node))
        if full_name(node) == _DECISION_TREE:
            n_features, tree = archive.value(node["__reduce__"]["args"])[0], archive.value(node)
            nodes = tree.nodes
            if not tree.node_count == len(nodes) > 0:
                raise ValueError("a tree miscounts its nodes")
            check_nodes(nodes["left_child"], nodes["right_child"], nodes["feature"], n_features)


def _check_search_tree(state: list[Any]) -> None:
    samples, order, nodes, bounds = state[:4]
    parents = np.flatnonzero(nodes["is_leaf"] == 0)
    is_sound = (
        np.array_equal(np.sort(order), np.arange(len(samples)))
        and bounds.shape[1:] == (len(nodes), samples.shape[1])
        and nodes["idx_start"].min() >= 0
        and nodes["idx_end"].max() <= len(samples)
        and (2 * parents + 2 < len(nodes)).all()
    )
    if not is_sound:
        raise ValueError("a tree of neighbours points outside its samples")
