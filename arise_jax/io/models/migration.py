"""From the members of a format 1 ensemble, which were scikit-learn's objects, to plain arrays."""

from types import SimpleNamespace

import numpy as np

from arise_jax.classifiers.plain.conversion import AnyPlain, TrainingSet, to_plain
from arise_jax.io.models.archive import Archive


def plain_members(archive: Archive) -> dict[str, AnyPlain]:
    """Those that have a plain form, as all of the default pool do."""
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
