"""Moved."""

from arise_jax.model.classes import clear_of_ties, log_odds, threshold_for  # noqa: F401
