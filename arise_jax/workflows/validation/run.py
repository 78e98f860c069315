"""The former home of these names."""

from arise_jax.data.outcomes import outcome_for
from arise_jax.workflows.validation import _frozen_repeat as frozen_repeat
from arise_jax.workflows.validation import validate_model

__all__ = ["frozen_repeat", "outcome_for", "validate_model"]
