"""APDHE-Pareto's selection, as pure functions of out-of-fold probabilities from anywhere."""

from arise_jax.ensemble.choice import (
    EnsembleChoice,
    choose_ensemble,
    pairwise_diversity,
    pareto_layers,
    rank_candidates,
    youden_threshold,
)
from arise_jax.ensemble.member import default_candidates

__all__ = [
    "EnsembleChoice",
    "choose_ensemble",
    "default_candidates",
    "pairwise_diversity",
    "pareto_layers",
    "rank_candidates",
    "youden_threshold",
]
