"""Estimators that have no plain form. They are stored as scikit-learn's objects, in a file of skops.

That file is a zip archive. Its `schema.json` is a tree of nodes, each with a class, a loader and its content; and each
array is a `.npy` file of its own.
"""

import io
import json
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import sklearn
from sklearn.base import BaseEstimator

from arise_jax.classifiers.mlp import MLPClassifier, _Network
from arise_jax.data.values import Scaling
from arise_jax.model.members import check_nodes
from arise_jax.support.messages import import_extra, some

Node: TypeAlias = dict[str, Any]

_SCHEMA = "schema.json"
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


class Archive:
    """A file of estimators by name, read as mere data. No class is imported, so any release may have written it."""

    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self._root: Node = json.loads(self._zip.read(_SCHEMA))
        self.members: dict[str, Node] = self._root["content"]

    def value(self, node: Node) -> Any:
        """An object becomes a namespace of its attributes. What has no meaning as data becomes None."""
        loader, content = node["__loader__"], node.get("content")
        if loader == "JsonNode":
            return json.loads(node["content"])
        if loader == "NdArrayNode" and node["type"] == "numpy":
            return np.load(io.BytesIO(self._zip.read(node["file"])), allow_pickle=False)[()]
        if loader in ("ListNode", "TupleNode", "NdArrayNode"):
            return [self.value(item) for item in node["content"]]
        if loader == "DictNode":
            return {key: self.value(item) for key, item in node["content"].items()}
        if loader in ("ObjectNode", "TreeNode") and content is not None:
            state = self.value(content)
            return SimpleNamespace(**state) if isinstance(state, dict) else state
        return None

    def rewritten(self, kept: Collection[str], renamed: Mapping[str, str]) -> bytes:
        """A skops file of some of the members, in which some classes have other full names."""
        root = json.loads(json.dumps(self._root))
        root["content"] = {name: root["content"][name] for name in kept}
        root["key_types"]["content"] = root["key_types"]["content"][: len(kept)]
        for node in _nodes_in(root):
            node["__module__"], _, node["__class__"] = renamed.get(_full_name(node), _full_name(node)).rpartition(".")
        rewritten = io.BytesIO()
        with zipfile.ZipFile(rewritten, "w") as archive:
            archive.writestr(_SCHEMA, json.dumps(root))
            for name in self._zip.namelist():
                if name != _SCHEMA:
                    archive.writestr(name, self._zip.read(name))
        return rewritten.getvalue()


def _full_name(node: Node) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def _nodes_in(tree: object) -> Iterator[Node]:
    if isinstance(tree, dict):
        if "__loader__" in tree:
            yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else []:
        yield from _nodes_in(branch)


def dump_members(members: Mapping[str, BaseEstimator]) -> bytes:
    return Archive(import_extra("skops.io", "study").dumps(dict(members))).rewritten(members, _STORED_NAMES)


def load_members(archive: Archive, names: Collection[str], written_by: str | None) -> dict[str, BaseEstimator]:
    """`written_by` is the release of scikit-learn that fitted them."""
    skops, content = import_extra("skops.io", "study"), archive.rewritten(names, _PRESENT_NAMES)
    types = skops.get_untrusted_types(data=content)
    refused = [name for name in types if name not in _ACCEPTED]
    if refused:
        raise ValueError(f"it holds {some(refused)}, which cannot be loaded safely")
    for name in names:
        _check_indices(archive, name)

    if written_by is None or written_by.split(".")[:2] == sklearn.__version__.split(".")[:2]:
        return skops.loads(content, trusted=types)
    mismatch = f"{some(names)} came from scikit-learn {written_by}, but this is {sklearn.__version__}"
    warnings.warn(f"The estimators {mismatch}. They may predict otherwise: install that release.", stacklevel=4)
    try:
        return skops.loads(content, trusted=types)
    except Exception as error:  # another release's objects may fail in any way
        raise ValueError(f"its estimators {mismatch}. Install that release") from error


def _check_indices(archive: Archive, member: str) -> None:
    for node in _nodes_in(archive.members[member]):
        if _full_name(node) in _SEARCH_TREES:
            _check_search_tree(archive.value(node))
        if _full_name(node) == _DECISION_TREE:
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
