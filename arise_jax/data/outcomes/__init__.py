"""The kinds of outcome, and the way from the user's y to one of them."""

from typing import Any

from arise_jax.data.outcomes.base import KnownToModel, Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.survival import Survival
from arise_jax.support.messages import InputError, option, some

OUTCOMES: dict[str, type[Outcome]] = {
    "classes": Classes,
    "survival": Survival,
    "continuous": Quantity,
}
"""By the names that users give. Nothing else in the package lists the kinds."""


def outcome_class(kind: str) -> type[Outcome]:
    if not isinstance(kind, str) or kind not in OUTCOMES:
        raise InputError(f"{option('outcome')} must be one of {some(OUTCOMES, len(OUTCOMES))}, not {kind!r}.")
    return OUTCOMES[kind]


def outcome_of(y: Any, X: Any, kind: str | None = None, **settings: Any) -> Outcome:
    """Check the user's y. Without a `kind`, y holds classes unless its form says otherwise.

    The `settings` are those that some outcome `takes`, with None for one that the user has not given.
    """
    chosen = outcome_class(_recognised(y, otherwise=Classes.kind) if kind is None else kind)
    given = {name: value for name, value in settings.items() if value is not None}
    uses = {name: use for one in OUTCOMES.values() for name, use in one.takes.items()}
    for name in given:
        if name not in chosen.takes:
            raise InputError(f"{option(name)} is for {uses[name]}, but the outcome is {chosen.kind}. Leave it out.")
    return chosen.of(y, X, **given)


def outcome_for(model: KnownToModel, y: Any, X: Any) -> Outcome:
    """Check the outcome of new samples, and put it in the model's terms."""
    given = _recognised(y, otherwise=model.outcome)
    if given != model.outcome:
        raise InputError(f"The model's outcome is {model.outcome}, but the one given is {given}.")
    return outcome_class(model.outcome).for_model(model, y, X)


def graded_kind(y: Any) -> str:
    """The kind of y for a method that takes no classes, to which any numbers are a quantity."""
    return _recognised(y, otherwise=Quantity.kind)


def _recognised(y: Any, otherwise: str) -> str:
    return next((kind for kind, one in OUTCOMES.items() if one.recognises(y)), otherwise)
