"""The fifteen profiles of the published method, their two-stage race, and their consensus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.plans import Plan
from arise_jax.data.outcomes.scores import METRICS
from arise_jax.kernels.components import COMPONENTS
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.ties import TOLERANCE, levels
from arise_jax.selection.judges import PrefixScorer
from arise_jax.selection.paths import PathSettings
from arise_jax.support.messages import InputError
from arise_jax.support.progress import phase

_MIXED = {
    # POS, Fisher, SNR, Welch, Bhattacharyya, AUC, MI; then α, λ0, decay, η and screen
    "balanced": ((16, 14, 12, 12, 10, 12, 12), 0.25, 0.18, 0.55, 0.08, 0.90),
    "location_shift": ((8, 20, 18, 22, 10, 8, 6), 0.28, 0.12, 0.55, 0.06, 0.75),
    "distributional": ((25, 10, 6, 8, 20, 18, 7), 0.25, 0.22, 0.50, 0.14, 1),
    "nonlinear": ((6, 8, 5, 7, 8, 8, 28), 0.20, 0.08, 0.65, 0.08, 1),
    "stability_first": ((1, 1, 1, 1, 1, 1, 1), 0.42, 0.18, 0.55, 0.12, 0.90),
    "diversity_first": ((12, 12, 10, 12, 10, 12, 14), 0.32, 0.28, 0.45, 0.12, 1),
    "low_redundancy": ((18, 15, 12, 12, 10, 13, 10), 0.22, 0.05, 0.70, 0.04, 0.75),
    "maximin": ((15, 12, 10, 12, 12, 14, 13), 0.35, 0.15, 0.55, 0.18, 1),
}

PROFILES: Mapping[str, Profile] = MappingProxyType(
    {
        name: Profile(weights, stability=alpha, redundancy=penalty, decay=decay, coverage=eta, screen=screen)
        for name, (weights, alpha, penalty, decay, eta, screen) in _MIXED.items()
    }
    | {
        f"pure_{name}": Profile({name: 1}, stability=0, redundancy=0, decay=0, coverage=0, screen=1)
        for name in COMPONENTS
    }
)
"""The profiles by name, in the order that breaks the race's last ties."""


def find_profile(profile: str | Profile) -> Profile:
    if isinstance(profile, Profile):
        return profile
    if not isinstance(profile, str) or profile not in PROFILES:
        raise InputError(f"Unknown profile {profile!r}. Use 'race', a Profile, or one of {', '.join(PROFILES)}.")
    return PROFILES[profile]


def find_entrants(entrants: Sequence[str] | Mapping[str, str | Profile] | None) -> dict[str, Profile]:
    if entrants is None:
        return dict(PROFILES)
    if isinstance(entrants, Mapping) and entrants:
        return {name: find_profile(profile) for name, profile in entrants.items()}
    if isinstance(entrants, list | tuple) and entrants and all(isinstance(name, str) for name in entrants):
        return {name: find_profile(name) for name in entrants}
    raise InputError(f"race_profiles must be a list of profile names or a dict of named Profiles, not {entrants!r}.")


class Stage(NamedTuple):
    budgets: Sequence[int]
    classifiers: Mapping[str, Any]


@dataclass(frozen=True)
class RaceRules:
    screening: Stage
    final: Stage
    n_finalists: int = 3
    worst_regret_weight: float = 0.7
    temperature: float = 0.02


class RaceResult(NamedTuple):
    table: pd.DataFrame
    cells: pd.DataFrame
    weights: pd.Series


def run_race(
    names: Sequence[str], paths: Sequence[Sequence[np.ndarray]], scorer: PrefixScorer, rules: RaceRules
) -> Plan[RaceResult]:
    """Race the profiles `names` by their `paths[fold][profile]`."""
    entrants, tables, cells = list(range(len(names))), [], []
    for number, stage in enumerate([rules.screening, rules.final], start=1):
        with phase(f"Race, stage {number}"):
            metrics = yield from scorer.metrics([[fold[i] for i in entrants] for fold in paths], *stage)
        loss, error = losses(metrics, rules.worst_regret_weight)
        order, racing = standings(loss, error), [names[i] for i in entrants]
        tables += [(number, racing[i], loss[i], error[i]) for i in order]
        keys = product([number], range(len(paths)), racing, *stage)
        cells += [(*key, *values) for key, values in zip(keys, metrics.reshape(-1, len(METRICS)).tolist(), strict=True)]
        # Back in the table's order, which breaks the next stage's last ties.
        entrants = sorted(entrants[i] for i in order[: rules.n_finalists])
    weights = consensus_weights(loss[order], error[order], rules.temperature)
    return RaceResult(
        pd.DataFrame(tables, columns=["stage", "profile", "mean_loss", "se_loss"]),
        pd.DataFrame(cells, columns=["stage", "fold", "profile", "budget", "classifier", *METRICS]),
        pd.Series(weights, pd.Index([racing[i] for i in order], name="profile"), name="weight")[weights > 0],
    )


def losses(metrics: np.ndarray, worst_regret_weight: float = 0.7) -> tuple[np.ndarray, np.ndarray]:
    """Each entrant's mean loss and its standard error, from fold × entrant × budget × classifier × metric."""
    utility = metrics.mean(axis=(2, 3))
    kappa = METRICS.index("kappa")
    utility[..., kappa] = (utility[..., kappa] + 1) / 2
    regret = utility.max(axis=1, keepdims=True) - utility
    by_fold = worst_regret_weight * regret.max(axis=-1) + (1 - worst_regret_weight) * regret.mean(axis=-1)
    spread = by_fold.std(axis=0, ddof=1) if len(by_fold) > 1 else np.zeros(by_fold.shape[1])
    return by_fold.mean(axis=0), spread / np.sqrt(len(by_fold))


def standings(loss: np.ndarray, error: np.ndarray) -> np.ndarray:
    return np.lexsort([levels(error), levels(loss)])


def consensus_weights(loss: np.ndarray, error: np.ndarray, temperature: float) -> np.ndarray:
    """Weights for entrants in the order of their standings; 0 beyond one standard error of the winner."""
    eligible = loss <= loss[0] + error[0] + TOLERANCE
    weights = eligible * np.exp(-(loss - loss.min()) / temperature) / (1 + error / temperature)
    return weights / weights.sum()


def consensus(profiles: Sequence[Profile], weights: np.ndarray, settings: PathSettings, least_cap: int) -> Profile:
    def mean(name: str) -> Any:
        values = np.array([getattr(profile, name) for profile in profiles])
        # Rounding must not carry a mean of ones past 1.
        return np.minimum(weights @ values, values.max(axis=0))

    cap = max(least_cap, round(weights @ [settings.cap(profile) for profile in profiles]))
    terms = {name: mean(name) for name in ("stability", "redundancy", "decay", "coverage")}
    return Profile(mean("weights"), screen=cap / settings.screen_size, **terms)
