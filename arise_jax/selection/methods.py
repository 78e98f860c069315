"""From a name in the table of selectors to a selector, and back."""

from arise_jax.data.outcomes import OUTCOMES
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.selection import AUTO, SELECTORS, ListedSelector
from arise_jax.selection.base import PathSelector
from arise_jax.support.catalogue import offered
from arise_jax.support.messages import InputError

_USE_AUTO = f"Use the method {AUTO}; and if the outcome is a quantity, say that it is continuous."


def make_selector(method: str | None, outcome: type[Outcome] = Classes) -> PathSelector:
    """The selector of that name, or with None the default for that kind of outcome."""
    name = None if method is None else method.lower().replace("_", "-")
    if name in SELECTORS:
        selector = _made(SELECTORS[name])
        require_suited(f"The method {method}", selector.outcomes, outcome)
        return selector
    if name not in (None, AUTO):
        raise InputError(f"Unknown method {method!r}. Use {AUTO}, or one of {', '.join(offered(SELECTORS))}.")
    for line in _suited(outcome):
        if name is None or line.is_our_own:
            return _made(line)
    raise InputError(f"None of our selectors suits a {outcome.kind} outcome. Give one of your own.")


def require_suited(subject: str, served: type[Outcome], outcome: type[Outcome], way_out: str = _USE_AUTO) -> None:
    """Refuse an outcome that is not of the class which a selector or a learner serves."""
    if not issubclass(outcome, served):
        kinds = " or ".join(kind for kind, one in OUTCOMES.items() if issubclass(one, served))
        raise InputError(f"{subject} needs {kinds}, but the outcome is {outcome.kind}. {way_out}")


def compared_selectors(outcome: type[Outcome]) -> dict[str, PathSelector]:
    """Those that a study runs beside the user's choice, by their titles."""
    return {line.title: _made(line) for line in _suited(outcome) if line.is_compared}


def line_of(selector: PathSelector) -> ListedSelector:
    """Its line in the table; or for a class that has none, one with just its name."""
    for line in SELECTORS.values():
        if isinstance(selector, line.load()) and line.settings.items() <= vars(selector).items():
            return line
    return ListedSelector("", type(selector).__name__)


def _suited(outcome: type[Outcome]) -> list[ListedSelector]:
    return [line for line in SELECTORS.values() if issubclass(outcome, line.load().outcomes)]


def _made(line: ListedSelector) -> PathSelector:
    return line.load()(**line.settings)
