"""From what older formats stored to today's forms: format 1's ensemble members, and format 2's look-ups of the view."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from arise_jax.io.models.archive import Archive
from arise_jax.model.members.conversion import AnyPlain, TrainingSet, to_plain
from arise_jax.support.schema import Matrix, Stored, Vector


class _LookUp(Stored):
    """A value's view was its rank × `rank_weights` + (its clipped value − `centres`) × `value_weights`."""

    known: Matrix
    lowest: Vector
    highest: Vector
    centres: Vector
    rank_weights: Vector
    value_weights: Vector

    def as_lines(self) -> dict[str, np.ndarray]:
        """The rank jumps at each known value. With knots there and at the floats on either side, no value differs."""
        n_features = len(self.centres)
        self.require_shapes(dict.fromkeys(["lowest", "highest", "rank_weights", "value_weights"], (n_features,)))
        self.require_shapes({"known": (max(1, len(self.known)), n_features)})
        known = np.sort(self.known, axis=0)
        with np.errstate(under="ignore"):  # the neighbours of 0
            knots = np.sort(np.vstack([np.nextafter(known, -np.inf), known, np.nextafter(known, np.inf)]), axis=0)
        ranks = np.column_stack([_centred_ranks(*columns) for columns in zip(known.T, knots.T, strict=True)])
        clipped = knots.clip(self.lowest, self.highest)
        heights = ranks * self.rank_weights + (clipped - self.centres) * self.value_weights
        return {"knots": knots.T, "heights": heights.T}


def with_lines(content: Any) -> Any:
    """The content of a format 2 file, with each look-up among the training values as lines through many knots."""
    if not isinstance(content, dict):
        return content
    if _LookUp.model_fields.keys() <= content.keys():
        return content | _LookUp.model_validate(content).as_lines()
    return {name: with_lines(part) for name, part in content.items()}


def _centred_ranks(ascending: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many more of the ascending values lie below each value than above it."""
    return np.searchsorted(ascending, values, "left") + np.searchsorted(ascending, values, "right") - len(ascending)


def plain_members(archive: Archive) -> dict[str, AnyPlain]:
    """The members of a format 1 ensemble that have a plain form, as all of the default pool do."""
    members = {}
    for name, node in archive.members.items():
        state = archive.value(node)
        if not isinstance(state, SimpleNamespace):
            continue
        _add_public_attributes(state)
        # Of scikit-learn's estimators, only the neighbours kept their training set.
        training = TrainingSet(getattr(state, "_fit_X", np.zeros(0)), getattr(state, "_y", np.zeros(0)))
        plain = to_plain(node["__module__"], node["__class__"], state, training)
        if plain is not None:
            members[name] = plain
    return members


def _add_public_attributes(state: object) -> None:
    """scikit-learn 1.9 and 1.10 store under private names what their classes offer under public ones."""
    if isinstance(state, list):
        for item in state:
            _add_public_attributes(item)
    if not isinstance(state, SimpleNamespace):
        return
    _add_public_attributes(getattr(state, "estimators_", None))
    if hasattr(state, "_n_support"):
        state.n_support_, state.gamma = state._n_support, state._gamma
    if hasattr(state, "tree_"):
        tree, nodes = state.tree_, state.tree_.nodes
        tree.children_left, tree.children_right = nodes["left_child"], nodes["right_child"]
        tree.feature, tree.threshold, tree.value = nodes["feature"], nodes["threshold"], tree.values
