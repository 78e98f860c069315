"""The path that, at each step, most lowers the error summed over the pairs of classes."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import erfc, log_ndtr, logsumexp
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.portable import in_full_precision
from arise_jax.kernels.ties import TOLERANCE, first_of_best

# Φ(−12) is still a normal number in float32.
_SAFE_MARGIN = 12


class PairErrorPath(NamedTuple):
    """The feature of each step, and the logarithm of each pair's error after it."""

    features: Int[Array, " step"]
    log_errors: Float[Array, "step pair"]


class Costs(NamedTuple):
    """A feature costs `own`; and the first of its block, `opening` too."""

    own: Float[Array, " feature"]
    block: Int[Array, " feature"]
    opening: Float[Array, " feature"]
    budget: Float[Array, ""]
    thrift: float | Float[Array, ""] = 1.0
    """A step maximises its gain over its cost to this power."""

    def after_buying(self, chosen: Int[Array, ""]) -> "Costs":
        opening = jnp.where(self.block == self.block[chosen], 0, self.opening)
        return self._replace(opening=opening, budget=self.budget - self.own[chosen] - self.opening[chosen])


class _Panel(NamedTuple):
    """All that a step needs to know of the features chosen: no matrix of features × features is formed."""

    available: Bool[Array, " feature"]
    squared_distances: Float[Array, " pair"]
    effects_left: Float[Array, "pair feature"]
    variance_left: Float[Array, " feature"]
    cholesky: Float[Array, "step feature"]
    is_copy: Bool[Array, " feature"]
    costs: Costs | None


@jax.jit(static_argnames="n_steps")
@in_full_precision
def pair_error_path(
    effects: Float[Array, "pair feature"],
    residuals: Float[Array, "sample feature"],
    valid: Bool[Array, " feature"] | None = None,
    forced: Int[Array, " step"] | None = None,
    *,
    n_steps: int,
    tau: float | Float[Array, ""] = 0.3,
    correlation_weight: float | Float[Array, ""] = 0.25,
    costs: Costs | None = None,
) -> PairErrorPath:
    """Add, step by step, the feature that most lowers Σ Φ(−τ·D) over the pairs of classes.

    D is the pair's Mahalanobis distance on the panel, with the correlations multiplied by `correlation_weight`. The
    first two arguments come from `pair_effects`. A step whose entry of `forced` is not −1 takes that feature. Steps
    beyond the number of valid features, or beyond the budget of `costs`, choose −1.
    """

    # A feature that is constant within each class has no residuals to correlate. Its copies have its effects.
    is_flat = (residuals**2).sum(axis=0) < TOLERANCE

    def repeats_separator(chosen: Int[Array, ""]) -> Bool[Array, " feature"]:
        same, opposite = (jnp.abs(effects - sign * effects[:, chosen, None]).max(axis=0) for sign in (1, -1))
        return is_flat & is_flat[chosen] & (jnp.minimum(same, opposite) <= TOLERANCE)

    def step(panel: _Panel, turn: tuple[Array, Array]) -> tuple[_Panel, PairErrorPath]:
        number, given = turn
        # With the correlations weakened, a copy of a chosen feature would seem to add something.
        gain = jnp.where(panel.is_copy, 0, panel.effects_left**2 / panel.variance_left)
        squared = panel.squared_distances[:, None] + gain
        margins = tau * jnp.sqrt(squared)
        available, merit = panel.available, -_log_total_error(margins)
        if panel.costs is not None:
            price = panel.costs.own + panel.costs.opening
            available &= price <= panel.costs.budget + TOLERANCE
            fall = merit + logsumexp(log_ndtr(-tau * jnp.sqrt(panel.squared_distances)))
            merit = jnp.log(jnp.maximum(fall, TOLERANCE)) - panel.costs.thrift * jnp.log(price + TOLERANCE)
        best = first_of_best(jnp.where(available, merit, -jnp.inf))
        chosen = jnp.where(given >= 0, given, best)

        correlation, pivot = residuals[:, chosen] @ residuals, jnp.sqrt(panel.variance_left[chosen])
        column = (correlation_weight * correlation - panel.cholesky[:, chosen] @ panel.cholesky) / pivot
        return _Panel(
            panel.available.at[chosen].set(False),
            squared[:, chosen],
            panel.effects_left - panel.effects_left[:, chosen, None] / pivot * column,
            jnp.maximum(panel.variance_left - column**2, TOLERANCE),
            panel.cholesky.at[number].set(column),
            panel.is_copy | (jnp.abs(correlation) >= 1 - TOLERANCE) | repeats_separator(chosen),
            None if panel.costs is None else _spent(panel.costs, chosen, available.any()),
        ), PairErrorPath(jnp.where(available.any(), chosen, -1), log_ndtr(-margins[:, chosen]))

    ones = jnp.ones_like(effects[0])
    valid = ones > 0 if valid is None else valid
    cholesky = jnp.zeros((n_steps, len(ones)), ones.dtype)
    start = _Panel(valid, jnp.zeros_like(effects[:, 0]), effects, ones, cholesky, ones < 0, costs)
    return lax.scan(step, start, (jnp.arange(n_steps), jnp.full(n_steps, -1) if forced is None else forced))[1]


def best_within_budget(find: Callable[..., PairErrorPath], costs: Costs) -> PairErrorPath:
    """Of the paths that heed the costs not at all, by half and in full, the one that ends with the least error.

    The first does best where the budget is ample or one dear feature is worth it, and the last among many alike.
    """
    paths = jax.vmap(lambda thrift: find(costs=costs._replace(thrift=thrift)))(jnp.array([0, 0.5, 1]))
    errors = jnp.where(paths.features >= 0, logsumexp(paths.log_errors, axis=2), jnp.inf).min(axis=1)
    best = first_of_best(-errors)
    return PairErrorPath(paths.features[best], paths.log_errors[best])


def _spent(costs: Costs, chosen: Int[Array, ""], could_buy: Bool[Array, ""]) -> Costs:
    """Once nothing can be bought, that stays so."""
    after = costs.after_buying(chosen)
    return after._replace(budget=jnp.where(could_buy, after.budget, -1))


def _log_total_error(margins: Float[Array, "pair feature"]) -> Float[Array, " feature"]:
    """log Σ Φ(−margin). Summing the errors themselves is twice as fast, but those of easy data underflow."""
    return lax.cond(
        margins.max() < _SAFE_MARGIN,
        lambda: jnp.log(erfc(margins / 2**0.5).sum(axis=0) / 2),
        lambda: logsumexp(log_ndtr(-margins), axis=0),
    )
