"""The kinds of outcome, and the way from the user's y to one of them."""

from typing import Any

from arise_jax.data.inputs import is_survival
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.outcomes.quantity import Quantity
from arise_jax.data.outcomes.survival import Survival
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import some

KINDS = (Classes.kind, Survival.kind, Quantity.kind)


def outcome_of(
    y: Any, X: Any, kind: str | None = None, *, positive_class: Any = None, horizon: float | None = None
) -> Outcome:
    """Without a `kind`, y is a survival outcome if it has that form, and otherwise holds classes."""
    if kind is None:
        kind = Survival.kind if is_survival(y) else Classes.kind
    if kind not in KINDS:
        raise InputError(f"{option('outcome')} must be one of {some(KINDS)}, not {kind!r}.")
    if positive_class is not None and kind != Classes.kind:
        raise InputError(f"{option('positive_class')} is for two classes, not for a {kind} outcome. Leave it out.")
    if horizon is not None and kind != Survival.kind:
        raise InputError(f"{option('horizon')} is for a survival outcome. Leave it out.")
    if kind == Survival.kind:
        return Survival.of(y, X, horizon)
    if kind == Classes.kind:
        return Classes.of(y, X, positive_class)
    if is_survival(y):
        raise InputError("y has two fields, as a survival outcome does, but a continuous outcome is one number.")
    return Quantity.of(y, X)


def graded_kind(y: Any) -> str:
    """For a method that takes no classes, and so takes any numbers for a quantity."""
    return Survival.kind if is_survival(y) else Quantity.kind
