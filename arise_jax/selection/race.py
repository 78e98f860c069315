"""The two-stage race of profiles, and their consensus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.plans import Plan
from arise_jax.data.outcomes.metrics import METRICS
from arise_jax.kernels.profile import Profile
from arise_jax.kernels.ties import TOLERANCE, levels
from arise_jax.selection.paths import PathSettings
from arise_jax.selection.prefixes import PrefixScorer
from arise_jax.support.progress import phase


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
