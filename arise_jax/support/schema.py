"""The fitted parts of a model, which store themselves. Their arrays are NumPy's in memory, and lists in JSON.

A study makes thousands of parts, so making one checks and converts nothing. The annotations of its fields say what a
file must hold, and `read` enforces them. A small part may be a named tuple.
"""

import json
from abc import ABC
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, partial
from operator import attrgetter
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias, TypeVar, dataclass_transform, get_type_hints

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat, GetPydanticSchema, PlainValidator, TypeAdapter, ValidationInfo

_Part = TypeVar("_Part")
Keys: TypeAlias = tuple[str | int, ...]
"""Those that lead from the top of some content to one of its parts."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Stored(ABC):  # noqa: B024
    """Each subclass is a frozen dataclass, whose fields are given by name."""

    holds_samples: ClassVar[bool] = False
    """Whether it keeps values of single training samples, and so stays out of the file that users share."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def require_shapes(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        for name, expected in shapes.items():
            found = np.shape(attrgetter(name)(self))
            # JSON cannot say how wide a table without rows is.
            if found != expected and not (found == (0,) and expected[0] == 0):
                raise ValueError(f"{name} must hold {_size(expected)} numbers, not {_size(found)}")

    def require_axes(self, **sizes: int) -> None:
        """Each field that names its axes, as `Annotated[Matrix, "2 features"]` does, must have that shape.

        An axis whose size is not given may have any but 0, and must have the same in all fields.
        """
        for name, hint in get_type_hints(type(self), include_extras=True).items():
            axes = next((note.split() for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)), None)
            if axes is not None:
                for axis, length in zip(axes, [*np.shape(getattr(self, name)), 0], strict=False):
                    sizes.setdefault(axis, int(axis) if axis.isdigit() else max(1, length))
                self.require_shapes({name: tuple(sizes[axis] for axis in axes)})


class OfPanel(Stored):
    """A part that must suit the model's panel and classes. The model has each such part checked, inner ones first."""

    def check(self, n_features: int, n_classes: int) -> None:
        """Raise `ValueError` unless the fields suit each other and those sizes. A score counts as one class."""
        self.require_axes(features=n_features, classes=n_classes, margins=n_margins(n_classes))


class Form(Stored):
    """A part that comes in several kinds. Its content says which, and a field reads it `by_kind`."""

    kind: ClassVar[str]


class Supplies(NamedTuple):
    """What reading a model needs beside its content."""

    forms: Callable[[], Iterable[type]] = tuple
    """Those that learners and outcomes bring."""
    estimators: Mapping[str, Any] = {}
    """The scikit-learn objects that the content names."""


def content_of(part: Any) -> Any:
    """The part as dicts, lists, numbers and texts."""
    if isinstance(part, np.ndarray | np.generic):
        return part.tolist()
    named = _named_parts(part)
    if named is not None:
        kind = {"kind": part.kind} if isinstance(part, Form) else {}
        return kind | {name: content_of(one) for name, one in named.items()}
    return [content_of(one) for one in part] if isinstance(part, list | tuple) else part


def read(form: type[_Part], content: Any, supplies: Supplies | None = None) -> _Part:
    """The part that has this content. Whether its arrays suit each other is for its own `check` to say."""
    return _reader(form).validate_json(json.dumps(content), strict=True, context=supplies or Supplies())  # type: ignore[arg-type]


def parts_in(part: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Stored]]:
    """Each stored part within this one, and where `content_of` puts it. Inner parts come first."""
    named = _named_parts(part) or {}
    for key, one in named.items() or enumerate(part if isinstance(part, list | tuple) else ()):
        yield from parts_in(one, (*keys, key))
    if isinstance(part, Stored):
        yield keys, part


def by_kind(*forms: type) -> GetPydanticSchema:
    """The annotation of a field that holds one of these forms; or without any, one that a learner or outcome brings."""

    def of_kind(base: type, content: Any, info: ValidationInfo) -> Any:
        supplies: Any = info.context
        kind = content.get("kind") if isinstance(content, dict) else None
        if kind is None:
            raise ValueError("it does not say of which kind it is")
        for form in forms or supplies.forms():
            if issubclass(form, base) and form.kind == kind:  # type: ignore[union-attr]
                return read(form, content, supplies)
        raise ValueError(f"its kind, {kind!r}, is unknown to this release of arise-jax")

    return GetPydanticSchema(lambda base, handler: handler(Annotated[Any, PlainValidator(partial(of_kind, base))]))


def n_margins(n_classes: int) -> int:
    """Two classes have one margin, for the second."""
    return 1 if n_classes == 2 else n_classes


def require_distinct(name: str, items: Sequence[Hashable]) -> None:
    if len(set(items)) < len(items):
        raise ValueError(f"{name} has repeats")


def require_ascending(**arrays: Any) -> None:
    """Each column of each array must be in order."""
    for name, values in arrays.items():
        if (np.diff(values, axis=0) < 0).any():
            raise ValueError(f"{name} must be in ascending order")


@cache
def _reader(form: type) -> TypeAdapter:
    return TypeAdapter(form)


def _named_parts(part: Any) -> dict[str, Any] | None:
    # An estimator may be a dataclass too, but its fields are only its settings, so it is kept whole.
    if is_dataclass(part) and not hasattr(part, "get_params"):
        return {field.name: getattr(part, field.name) for field in fields(part)}
    if hasattr(part, "_asdict"):
        return part._asdict()
    return part if isinstance(part, dict) else None


def _size(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape))


def _array_of(nested_lists: Any, dtype: type) -> GetPydanticSchema:
    checked = Annotated[nested_lists, AfterValidator(lambda lists: np.array(lists, dtype))]
    return GetPydanticSchema(lambda _, handler: handler(checked))


Positive = Annotated[FiniteFloat, Field(gt=0)]
Probability = Annotated[FiniteFloat, Field(ge=0, le=1)]
Label = str | bool | int | FiniteFloat

Vector = Annotated[np.ndarray, _array_of(list[FiniteFloat], np.float64)]
Matrix = Annotated[np.ndarray, _array_of(list[list[FiniteFloat]], np.float64)]
Matrices = Annotated[np.ndarray, _array_of(list[list[list[FiniteFloat]]], np.float64)]
PositiveVector = Annotated[np.ndarray, _array_of(list[Positive], np.float64)]
PositiveMatrix = Annotated[np.ndarray, _array_of(list[list[Positive]], np.float64)]
Flags = Annotated[np.ndarray, _array_of(list[bool], np.bool_)]
Positions = Annotated[np.ndarray, _array_of(list[Annotated[int, Field(ge=-1, lt=2**31)]], np.intp)]
"""With −1 for none."""
