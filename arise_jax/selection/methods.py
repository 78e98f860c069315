"""The selectors by the names that the command line and configurations use."""

from arise_jax.kernels.components import COMPONENTS
from arise_jax.selection.arise import ARISESelector
from arise_jax.selection.base import PathSelector
from arise_jax.selection.filters import FilterSelector


def make_selector(method: str) -> PathSelector:
    name = method.lower().replace("-", "_")
    if name == "arise":
        return ARISESelector()
    if name not in COMPONENTS:
        raise ValueError(f"Unknown method {method!r}. Use arise, or a filter: {', '.join(COMPONENTS)}.")
    return FilterSelector(name)
