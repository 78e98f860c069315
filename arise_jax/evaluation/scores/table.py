"""An earlier home."""

from arise_jax.evaluation.scores import predictive_values, score_table  # noqa: F401
