"""Scoring selectors on held-out folds, and the statistics of the scores."""

from arise_jax.evaluation.statistics import friedman_test, holm, jaccard_stability, nogueira_stability, sign_tests

__all__ = ["friedman_test", "holm", "jaccard_stability", "nogueira_stability", "sign_tests"]
