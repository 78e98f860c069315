"""Figures, from result tables. They need the extra 'plots'."""

from arise_jax.report.benchmark import plot_atlas, plot_stability, plot_violins
from arise_jax.report.ensemble import plot_calibration, plot_diversity, plot_pareto_layers, plot_roc

__all__ = [
    "plot_atlas",
    "plot_calibration",
    "plot_diversity",
    "plot_pareto_layers",
    "plot_roc",
    "plot_stability",
    "plot_violins",
]
