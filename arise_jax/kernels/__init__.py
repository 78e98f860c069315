"""Pure JAX functions of arrays, for use under your own `jit` and `vmap`.

They compute in their input's precision. The published numbers need float64: enclose the outermost `jit` in
`with jax.enable_x64(True)`.
"""

from arise_jax.kernels.components import (
    COMPONENTS,
    Percentiles,
    RawScores,
    draw_components,
    rank_scores,
    raw_scores,
    subsample_stability,
)
from arise_jax.kernels.discriminant import Discriminant, discriminant_scores, fit_discriminant
from arise_jax.kernels.effects import PairEffects, pair_effects
from arise_jax.kernels.forest import Forest, forest_votes, grow_forest
from arise_jax.kernels.neighbours import neighbour_votes
from arise_jax.kernels.pair_error import PairErrorPath, pair_error_path
from arise_jax.kernels.path import Path, Workspace, greedy_path, unit_residuals
from arise_jax.kernels.ties import percentile

__all__ = [
    "COMPONENTS",
    "Discriminant",
    "Forest",
    "PairEffects",
    "PairErrorPath",
    "Path",
    "Percentiles",
    "RawScores",
    "Workspace",
    "discriminant_scores",
    "draw_components",
    "fit_discriminant",
    "forest_votes",
    "greedy_path",
    "grow_forest",
    "neighbour_votes",
    "pair_effects",
    "pair_error_path",
    "percentile",
    "rank_scores",
    "raw_scores",
    "subsample_stability",
    "unit_residuals",
]
