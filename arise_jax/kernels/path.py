"""The greedy path of one profile through a workspace."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from arise_jax.kernels.components import EPSILON, Percentiles, stabilities
from arise_jax.kernels.portable import in_full_precision, library_of, put_in_rows, scan, with_values
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.ties import TOLERANCE, level_ranks


class Workspace(eqx.Module):
    """The features that paths choose from, in the order of their columns. `valid` is False for padding."""

    percentiles: Percentiles
    draw_components: Float[Array, "draw feature 7"]
    residuals: Float[Array, "sample feature"]
    valid: Bool[Array, " feature"]


class ProfileTerms(NamedTuple):
    """The fields of several profiles, and each one's number of candidates."""

    weights: Float[Array, "profile 7"]
    stability: Float[Array, " profile"]
    redundancy: Float[Array, " profile"]
    decay: Float[Array, " profile"]
    coverage: Float[Array, " profile"]
    n_candidates: Int[Array, " profile"]


class Path(NamedTuple):
    """The position in the workspace chosen at each step, and the terms of the criterion that it won with."""

    features: Int[Array, " step"]
    relevance: Float[Array, " step"]
    stability: Float[Array, " step"]
    coverage_gain: Float[Array, " step"]
    redundancy: Float[Array, " step"]
    criterion: Float[Array, " step"]


@jax.jit(static_argnames="n_classes")
@in_full_precision
def unit_residuals(
    X: Float[Array, "sample feature"], y: Int[Array, " sample"], *, n_classes: int
) -> Float[Array, "sample feature"]:
    """Deviations from the class means, scaled so that the product of two columns is their correlation."""
    return residuals_within(X, y, n_classes)


def residuals_within(
    X: Float[Array, "sample feature"], y: Int[Array, " sample"], n_classes: int
) -> Float[Array, "sample feature"]:
    """The portable form of `unit_residuals`."""
    xp = library_of(X)
    members = (y == xp.arange(n_classes)[:, None]).astype(X.dtype)
    # Measuring from one of its own samples leaves a constant class exactly 0, however large its value.
    shifted = xp.where(y[:, None] >= 0, X - X[members.argmax(axis=1)][y], 0)
    residuals = shifted - members.T @ (members @ shifted / members.sum(axis=1, keepdims=True))
    freedom = members.sum() - n_classes
    spread = xp.sqrt((residuals**2).sum(axis=0) / freedom)
    return residuals / (xp.where(spread < EPSILON, 1, spread) * xp.sqrt(freedom))


@jax.jit(static_argnames="n_steps")
@in_full_precision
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
    fields = profile.weights, profile.stability, profile.redundancy, profile.decay, profile.coverage
    as_batch = (jnp.asarray(field, workspace.residuals.dtype)[None] for field in fields)
    terms = ProfileTerms._make([*as_batch, jnp.asarray(n_candidates)[None]])
    paths = paths_of_profiles(workspace, terms, jnp.full(n_steps, -1) if forced is None else forced)
    return Path._make(values[0] for values in paths)


def paths_of_profiles(workspace: Workspace, terms: ProfileTerms, forced: Int[Array, " step"]) -> Path:
    """The `greedy_path` of each profile, with the profiles on the first axis. It is portable."""
    xp, valid, residuals = library_of(workspace.residuals), workspace.valid, workspace.residuals
    n_steps, profile = len(forced), xp.arange(len(terms.weights))
    relevance = terms.weights @ workspace.percentiles.components.T
    stability = stabilities(workspace.draw_components, terms.weights, valid)
    base = (1 - terms.stability[:, None]) * relevance + terms.stability[:, None] * stability
    utility = _pair_utility(workspace.percentiles.pairwise, terms.weights[:, :6])
    place = _places(base, valid)
    length = xp.minimum(valid.sum(), n_steps)
    progress = (xp.arange(n_steps)[:, None] / xp.maximum(length - 1, 1)).astype(base.dtype)
    penalties = terms.redundancy * (1 - terms.decay * progress)
    by_feature, precedence = residuals.T.copy(), (len(valid) - place).astype(xp.int32)
    gain_weight = terms.coverage[:, None] / utility.shape[1]

    def step(state: tuple[Array, ...], turn: tuple[Array, Array]) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        (open_base, cover, redundancy), (penalty, given) = state, turn
        # This is the criterion but for a term that all of a profile's features share, which spares a pass.
        offered = open_base + gain_weight * xp.maximum(utility, cover[..., None]).sum(axis=1) - penalty * redundancy
        highest = offered.max(axis=1, keepdims=True)
        winner = ((offered >= highest - TOLERANCE) * precedence).argmax(axis=1)
        chosen = xp.where(given >= 0, given, winner)
        new_cover = xp.maximum(cover, utility[profile, :, chosen])
        new_redundancy = xp.maximum(redundancy, xp.abs(by_feature[chosen] @ residuals))
        state = with_values(open_base, (profile, chosen), -xp.inf), new_cover, new_redundancy
        return state, (chosen, highest[:, 0], new_cover - cover, redundancy[profile, chosen])

    candidates = valid & (place < xp.maximum(terms.n_candidates, n_steps)[:, None])
    start: tuple[Array, ...] = xp.where(candidates, base, -xp.inf), xp.zeros_like(utility[..., 0]), xp.zeros_like(base)
    chosen, highest, pair_gains, correlations = scan(step, start, (penalties[..., None], forced))

    gain, redundancy = pair_gains.mean(axis=-1), xp.minimum(1, correlations)
    criterion = base[profile, chosen] + terms.coverage * gain - penalties * redundancy
    features = xp.where(highest > -xp.inf, chosen, -1)
    by_step = features, relevance[profile, chosen], stability[profile, chosen], gain, redundancy, criterion
    return Path._make(values.T for values in by_step)


def _pair_utility(
    pairwise: Float[Array, "6 pair feature"], weights: Float[Array, "profile 6"]
) -> Float[Array, "profile pair feature"]:
    """How well each feature separates each pair; 0 where there is one pair only, or no weight on pairwise scores."""
    xp = library_of(pairwise)
    if pairwise.shape[1] == 1:
        return xp.zeros((len(weights), *pairwise.shape[1:]), pairwise.dtype)
    total = weights.sum(axis=1, keepdims=True)
    return xp.tensordot(weights / xp.where(total > 0, total, 1), pairwise, axes=1)


def _places(base: Float[Array, "profile feature"], valid: Bool[Array, " feature"]) -> Int[Array, "profile feature"]:
    """Each feature's place, from 0, by falling level of the base score and then by position."""
    xp = library_of(base)
    position = xp.broadcast_to(xp.arange(len(valid)), base.shape)
    return put_in_rows(position, xp.argsort(level_ranks(-base, valid), axis=1, stable=True))
