"""Moved."""

from arise_jax.model.assessment import marked  # noqa: F401
from arise_jax.model.new_samples import Gravity  # noqa: F401
