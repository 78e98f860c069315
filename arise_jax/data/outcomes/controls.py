"""The earlier home of the controls' names."""

from arise_jax.data.outcomes.classes import Classes, default_positive, names_tell_positive  # noqa: F401


def control_class(labels: Classes) -> int | None:
    return labels.control_band
