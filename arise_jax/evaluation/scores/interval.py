"""An earlier home."""

from arise_jax.data.outcomes.intervals import Repeat  # noqa: F401
from arise_jax.evaluation.scores import Scheme  # noqa: F401
