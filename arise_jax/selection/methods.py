"""The selectors by the names that the command line and configurations use."""

from sklearn.base import clone

from arise_jax.kernels.components import COMPONENTS
from arise_jax.selection import AUTO, SELECTORS, ListedSelector
from arise_jax.selection.arise import ARISESelector
from arise_jax.selection.base import PathSelector
from arise_jax.selection.correlation import CorrelationPathSelector
from arise_jax.selection.filters import FilterSelector
from arise_jax.selection.pair_error import PairErrorSelector
from arise_jax.selection.search import screen_width
from arise_jax.support.errors import InputError


def make_selector(method: str | None, outcome: type | None = None, *, for_classes: bool = True) -> PathSelector:
    """With None, the default: ARISE for classes, and otherwise auto."""
    if outcome is not None:
        for_classes = issubclass(outcome, ARISESelector.outcomes)
    if method is None:
        method = "arise" if for_classes else AUTO
    name = method.lower().replace("-", "_")
    if name == AUTO and not for_classes:
        return CorrelationPathSelector()
    if name not in ("arise", "pair_error", AUTO, *COMPONENTS):
        raise InputError(
            f"Unknown method {method!r}. Use auto, arise, pair-error, or a filter: {', '.join(COMPONENTS)}."
        )
    if not for_classes:
        raise InputError(f"The method {method} needs classes. For survival or a quantity, use the method auto.")
    if name == "arise":
        return ARISESelector()
    return FilterSelector(name) if name in COMPONENTS else PairErrorSelector()


def line_of(selector: object) -> ListedSelector:
    """Its line in the table; or for a user's own, one that has just its name."""
    for line in SELECTORS.values():
        if isinstance(selector, line.load()) and line.settings.items() <= vars(selector).items():
            return line
    return ListedSelector("", getattr(selector, "__name__", type(selector).__name__))


def shortened(selector: PairErrorSelector | CorrelationPathSelector, length: int, n_effects: int) -> PathSelector:
    """One that finds only the first steps of the same path."""
    screen_size = screen_width(selector.screen_size, max(selector.path_length, length), n_effects)
    return clone(selector).set_params(path_length=length, screen_size=screen_size)
