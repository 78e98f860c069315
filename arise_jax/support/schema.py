"""Stored things as pydantic models, whose arrays are NumPy's in memory and lists in JSON."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    GetPydanticSchema,
    PlainSerializer,
    ValidationError,
)


class Stored(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    def require_shapes(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        for name, expected in shapes.items():
            found = getattr(self, name).shape
            # JSON cannot say how wide a table without rows is.
            if found != expected and not (found == (0,) and expected[0] == 0):
                raise ValueError(f"{name} must hold {_size(expected)} numbers, not {_size(found)}")


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def _size(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape))


def _array_of(nested_lists: Any, dtype: type) -> GetPydanticSchema:
    checked = Annotated[
        nested_lists,
        BeforeValidator(lambda given: given.tolist() if isinstance(given, np.ndarray) else given),
        AfterValidator(lambda lists: np.array(lists, dtype)),
        PlainSerializer(np.ndarray.tolist),
    ]
    return GetPydanticSchema(lambda _, handler: handler(checked))


Positive = Annotated[FiniteFloat, Field(gt=0)]
Probability = Annotated[FiniteFloat, Field(ge=0, le=1)]

Vector = Annotated[np.ndarray, _array_of(list[FiniteFloat], np.float64)]
Matrix = Annotated[np.ndarray, _array_of(list[list[FiniteFloat]], np.float64)]
PositiveVector = Annotated[np.ndarray, _array_of(list[Positive], np.float64)]
PositiveMatrix = Annotated[np.ndarray, _array_of(list[list[Positive]], np.float64)]
Positions = Annotated[np.ndarray, _array_of(list[Annotated[int, Field(ge=-1, lt=2**31)]], np.intp)]
"""With −1 for none."""
