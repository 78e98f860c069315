"""One RBF support vector machine for each panel and pair of classes. Pairs run (0, 1), (0, 2), …, (1, 2), …."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.margin_solver import solve_duals
from arise_jax.kernels.neighbours import Panels, squared_distances
from arise_jax.kernels.portable import library_of, take_in_rows, with_values

_LEAST_SPREAD = 1e-8


class Machines(NamedTuple):
    """Each pair's margin is kernel @ coefficients + intercepts."""

    coefficients: Float[Array, "panel sample pair"]
    intercepts: Float[Array, "panel 1 pair"]


class SVMSettings(NamedTuple):
    cost: Float[Array, ""]
    tolerance: Float[Array, ""]
    gamma: Float[Array, ""] | None
    """None stands for 1 over a panel's number of features."""


def panel_svm_scores(
    panels: Panels, settings: SVMSettings, *, n_members: int
) -> tuple[Float[Array, "panel query class"], Bool[Array, " panel"]]:
    """The class scores, and whether all of a panel's machines settled. No two classes hold more than `n_members`."""
    xp, n_classes = library_of(panels.train), panels.class_weights.shape[1]
    gamma = 1 / panels.n_features[:, None, None] if settings.gamma is None else settings.gamma
    kernels = xp.exp(-gamma * squared_distances(panels.train, panels.train))
    machines, settled = _train(kernels, panels, settings, n_members)
    scaled = scaled_machines(machines, kernels, panels.y, n_classes)
    test_kernels = xp.exp(-gamma * squared_distances(panels.test, panels.train))
    return pooled_votes(scaled, test_kernels, n_classes), settled


def scaled_machines(
    machines: Machines, kernels: Float[Array, "panel sample sample"], y: Int[Array, "panel sample"], n_classes: int
) -> Machines:
    """On its own classes' samples, each margin then has a standard deviation of 1, and is higher for the first."""
    xp, (first, second) = library_of(kernels), np.triu_indices(n_classes, 1)
    in_first, in_second = y[..., None] == first, y[..., None] == second
    in_pair = in_first | in_second

    def mean(values: Array, counted: Array, lost_freedom: int = 0) -> Float[Array, "panel 1 pair"]:
        return (values * counted).sum(axis=1, keepdims=True) / (counted.sum(axis=1, keepdims=True) - lost_freedom)

    margins = kernels @ machines.coefficients + machines.intercepts
    spread = xp.sqrt(mean((margins - mean(margins, in_pair)) ** 2, in_pair, lost_freedom=1))
    sign = xp.where(mean(margins, in_first) < mean(margins, in_second), -1, 1)
    scale = sign / xp.where(spread < _LEAST_SPREAD, 1, spread)
    return Machines(machines.coefficients * scale, machines.intercepts * scale)


def pooled_votes(
    machines: Machines, kernels: Float[Array, "panel query sample"], n_classes: int
) -> Float[Array, "panel query class"]:
    """The logistic of a pair's margin goes to its first class, and the remainder to its second."""
    xp, (first, second) = library_of(kernels), np.triu_indices(n_classes, 1)
    for_first = (1 + xp.tanh((kernels @ machines.coefficients + machines.intercepts) / 2)) / 2
    identity = np.eye(n_classes)
    return (for_first @ identity[first] + (1 - for_first) @ identity[second]) / len(first)


def _train(
    kernels: Float[Array, "panel sample sample"], panels: Panels, settings: SVMSettings, n_members: int
) -> tuple[Machines, Bool[Array, " panel"]]:
    xp, (n_panels, n_classes) = library_of(kernels), panels.class_weights.shape
    first, second = np.triu_indices(n_classes, 1)
    # Only a pair's own samples go to the solver: its second class's and then its first's, each from the last
    # backwards, which makes the solver break ties as libsvm does.
    in_first, in_second = panels.y[:, None] == first[:, None], panels.y[:, None] == second[:, None]
    precedence = (2 * in_second + in_first).astype(xp.int8)
    members = xp.argsort(precedence, axis=-1, stable=True)[..., : -n_members - 1 : -1]
    costs = settings.cost * panels.class_weights[..., None]
    bounds = take_in_rows(in_first * costs[:, first] - in_second * costs[:, second], members)

    matrix = xp.repeat(xp.arange(n_panels), len(first))
    by_problem = len(matrix), -1
    solved = solve_duals(kernels, matrix, members.reshape(by_problem), bounds.reshape(by_problem), settings.tolerance)

    place = xp.arange(n_panels)[:, None, None], members, xp.arange(len(first))[:, None]
    no_support = xp.zeros((*panels.y.shape, len(first)), kernels.dtype)
    coefficients = with_values(no_support, place, solved.coefficients.reshape(members.shape))
    machines = Machines(coefficients, solved.intercepts.reshape(n_panels, 1, -1))
    return machines, solved.settled.reshape(n_panels, -1).all(axis=1)
