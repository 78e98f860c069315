"""The selectors by the names that the command line and configurations use."""

from arise_jax.errors import InputError
from arise_jax.kernels.components import COMPONENTS
from arise_jax.selection.arise import ARISESelector
from arise_jax.selection.base import PathSelector
from arise_jax.selection.filters import FilterSelector
from arise_jax.selection.pair_error import PairErrorSelector

AUTO = "auto"
"""Our best procedure. A study pairs its selector with the discriminant."""


def make_selector(method: str) -> PathSelector:
    name = method.lower().replace("-", "_")
    if name == "arise":
        return ARISESelector()
    if name in ("pair_error", AUTO):
        return PairErrorSelector()
    if name not in COMPONENTS:
        raise InputError(
            f"Unknown method {method!r}. Use auto, arise, pair-error, or a filter: {', '.join(COMPONENTS)}."
        )
    return FilterSelector(name)
