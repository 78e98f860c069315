"""The greedy path of one profile through a workspace."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.components import EPSILON, Percentiles
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.stability import subsample_stability
from arise_jax.kernels.ties import TOLERANCE, level_ranks


class Workspace(eqx.Module):
    """The features that paths choose from, in the order of their columns. `valid` is False for padding."""

    percentiles: Percentiles
    draw_components: Float[Array, "draw feature 7"]
    residuals: Float[Array, "sample feature"]
    valid: Bool[Array, " feature"]


class Path(NamedTuple):
    """The position in the workspace chosen at each step, and the terms of the criterion that it won with."""

    features: Int[Array, " step"]
    relevance: Float[Array, " step"]
    stability: Float[Array, " step"]
    coverage_gain: Float[Array, " step"]
    redundancy: Float[Array, " step"]
    criterion: Float[Array, " step"]


@jax.jit(static_argnames="n_classes")
def unit_residuals(
    X: Float[Array, "sample feature"], y: Int[Array, " sample"], *, n_classes: int
) -> Float[Array, "sample feature"]:
    """Deviations from the class means, scaled so that the product of two columns is their correlation."""
    members = (y == jnp.arange(n_classes)[:, None]).astype(X.dtype)
    # Measuring from one of its own samples leaves a constant class exactly 0, however large its value.
    shifted = jnp.where(y[:, None] >= 0, X - X[members.argmax(axis=1)][y], 0)
    residuals = shifted - members.T @ (members @ shifted / members.sum(axis=1, keepdims=True))
    freedom = members.sum() - n_classes
    spread = jnp.sqrt((residuals**2).sum(axis=0) / freedom)
    return residuals / (jnp.where(spread < EPSILON, 1, spread) * jnp.sqrt(freedom))


@jax.jit(static_argnames="n_steps")
def greedy_path(
    workspace: Workspace,
    profile: Profile,
    n_candidates: int | Int[Array, ""],
    forced: Int[Array, " step"] | None = None,
    *,
    n_steps: int,
) -> Path:
    """Add, step by step, the candidate with the highest base score + η·coverage gain − λ·redundancy.

    The candidates are the `n_candidates` features with the best base score, and never fewer than `n_steps`. If the
    workspace has fewer valid features than steps, the later steps choose −1. A step whose entry of `forced` is not −1
    takes that feature.
    """
    weights = jnp.asarray(profile.weights, workspace.residuals.dtype)
    relevance = workspace.percentiles.components @ weights
    stability = subsample_stability(workspace.draw_components, weights, workspace.valid)
    base = (1 - profile.stability) * relevance + profile.stability * stability
    utility = _pair_utility(workspace.percentiles.pairwise, weights[:6])
    place = _places(base, workspace.valid)
    length = jnp.minimum(workspace.valid.sum(), n_steps)
    penalties = profile.redundancy * (1 - profile.decay * jnp.arange(n_steps) / jnp.maximum(length - 1, 1))

    def step(state: tuple[Array, Array, Array], turn: tuple[Array, Array]) -> tuple[tuple[Array, Array, Array], Path]:
        (available, cover, redundancy), (penalty, given) = state, turn
        gain = jnp.maximum(utility - cover[:, None], 0).mean(axis=0)
        criterion = base + profile.coverage * gain - penalty * redundancy
        best = available & (criterion >= criterion.max(where=available, initial=-jnp.inf) - TOLERANCE)
        chosen = jnp.where(given >= 0, given, jnp.where(best, place, len(place)).argmin())
        correlation = jnp.minimum(1, jnp.abs(workspace.residuals[:, chosen] @ workspace.residuals))
        terms = (term[chosen] for term in (relevance, stability, gain, redundancy, criterion))
        return (
            (
                available.at[chosen].set(False),
                jnp.maximum(cover, utility[:, chosen]),
                jnp.maximum(redundancy, correlation),
            ),
            Path(jnp.where(available.any(), chosen, -1), *terms),
        )

    candidates = workspace.valid & (place < jnp.maximum(n_candidates, n_steps))
    start = candidates, jnp.zeros_like(utility[:, 0]), jnp.zeros_like(base)
    return lax.scan(step, start, (penalties.astype(base.dtype), jnp.full(n_steps, -1) if forced is None else forced))[1]


def _pair_utility(pairwise: Float[Array, "6 pair feature"], weights: Float[Array, "6"]) -> Float[Array, "pair feature"]:
    """How well each feature separates each pair; 0 where there is one pair only, or no weight on pairwise scores."""
    if pairwise.shape[1] == 1:
        return jnp.zeros_like(pairwise[0])
    total = weights.sum()
    return jnp.tensordot(weights / jnp.where(total > 0, total, 1), pairwise, axes=1)


def _places(base: Float[Array, " feature"], valid: Bool[Array, " feature"]) -> Int[Array, " feature"]:
    """Each feature's place, from 0, by falling level of the base score and then by position."""
    return jnp.argsort(jnp.argsort(level_ranks(-base, valid), stable=True))
