"""The parts of a stored model that hold training samples' values, which are kept out of the file that users share."""

import json
from functools import reduce
from operator import getitem
from typing import Any, TypeAlias

from arise_jax.model.classes import Ensemble
from arise_jax.model.members.formulas import SupportVectors
from arise_jax.model.members.neighbours import BalancedNeighbours, Neighbours
from arise_jax.model.members.trees import Trees
from arise_jax.model.panel import PanelModel
from arise_jax.support.schema import Stored

Place: TypeAlias = list[str]
"""The keys that lead from the top of a model's content to one of its parts."""

_FITTED_PARTS = (
    *("preprocessing", "familiarity", "site_rule", "standardised"),
    *("classifier", "score", "calibration", "clinical"),
)
# Trees count, since their thresholds lie between neighbouring samples, and they have a leaf for every few of them.
_MEMBERS_WITH_VALUES = Neighbours | BalancedNeighbours | SupportVectors | Trees


class Format2Model(PanelModel):
    """A model that was first saved in format 2. Any of its fitted parts may be a look-up among the training values."""


class _Part(Stored):
    place: Place
    content: Any


class _Parts(Stored):
    parts: list[_Part]


def places_of_values(model: PanelModel, content: dict[str, Any]) -> list[Place]:
    """The parts of the model's content that hold training samples' values."""
    if isinstance(model, Format2Model):
        return [[name] for name in _FITTED_PARTS if content.get(name) is not None]
    members = model.classifier.estimators if isinstance(model.classifier, Ensemble) else {}
    names = [str(name) for name, member in members.items() if isinstance(member, _MEMBERS_WITH_VALUES)]
    return [["classifier", "members", name] for name in names]


def take_out(content: dict[str, Any], places: list[Place]) -> bytes:
    """The parts at those places, as a file. They become None in `content`."""
    parts = []
    for *path, key in places:
        holder = reduce(getitem, path, content)
        parts.append({"place": [*path, key], "content": holder[key]})
        holder[key] = None
    return json.dumps({"parts": parts}, allow_nan=False).encode()


def put_back(content: dict[str, Any], file: bytes) -> None:
    for part in _Parts.model_validate(json.loads(file)).parts:
        *path, key = part.place
        reduce(getitem, path, content)[key] = part.content
