"""The settings that turn seven components into one path."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import equinox as eqx

from arise_jax.kernels.components import COMPONENTS
from arise_jax.support.messages import InputError


class Profile(eqx.Module):
    """How much each component, stability, coverage and redundancy count when a path is built.

    Parameters
    ----------
    weights : seven numbers, or a mapping from component names to numbers
        For pos, fisher, snr, welch, bhattacharyya, rank_auc and mi. They are divided by their sum.
    stability : float, default 0.25
        α, the share of the base score that comes from subsample stability.
    redundancy : float, default 0.18
        λ0, the penalty at the first step on correlation with a chosen feature.
    decay : float, default 0.55
        The share of that penalty that is gone by the last step.
    coverage : float, default 0.08
        η, the reward for separating a pair of classes better than the chosen features do.
    screen : float, default 0.9
        The number of candidates, as a multiple of the screen size.

    Examples
    --------
    >>> Profile({"snr": 3, "mi": 1}, redundancy=0.3).weights
    (0.0, 0.0, 0.75, 0.0, 0.0, 0.0, 0.25)
    """

    weights: tuple[float, ...]
    stability: float
    redundancy: float
    decay: float
    coverage: float
    screen: float

    def __init__(
        self,
        weights: Sequence[float] | Mapping[str, float] = (16, 14, 12, 12, 10, 12, 12),
        *,
        stability: float = 0.25,
        redundancy: float = 0.18,
        decay: float = 0.55,
        coverage: float = 0.08,
        screen: float = 0.9,
    ) -> None:
        self.weights = _normalised(weights)
        self.stability = _checked("stability", stability, most=1)
        self.redundancy = _checked("redundancy", redundancy)
        self.decay = _checked("decay", decay, most=1)
        self.coverage = _checked("coverage", coverage)
        self.screen = _checked("screen", screen)


def _normalised(weights: Sequence[float] | Mapping[str, float]) -> tuple[float, ...]:
    if isinstance(weights, Mapping):
        if unknown := [name for name in weights if name not in COMPONENTS]:
            raise InputError(f"The weights name unknown components {unknown}. Choose from {', '.join(COMPONENTS)}.")
        weights = [weights.get(name, 0) for name in COMPONENTS]
    if len(weights) != len(COMPONENTS):
        raise InputError(f"Got {len(weights)} weights. Give one for each of {', '.join(COMPONENTS)}.")
    checked = [_checked(f"weight of {name}", weight) for name, weight in zip(COMPONENTS, weights, strict=True)]
    if not any(checked):
        raise InputError("All weights are 0. Give at least one component a positive weight.")
    return tuple(weight / math.fsum(checked) for weight in checked)


def _checked(name: str, value: object, most: float = math.inf) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= most):
        bounds = "of 0 or more" if most == math.inf else f"from 0 to {most}"
        raise InputError(f"A profile's {name} must be a finite number {bounds}, not {value!r}.")
    return float(value)
