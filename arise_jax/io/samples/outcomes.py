"""Where the outcome is, and which classes are kept or merged."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from arise_jax.io.cells.text import kind_of
from arise_jax.io.cells.vocabulary import composed
from arise_jax.io.makers.expression import read_cls
from arise_jax.io.samples.columns import (
    Gaps,
    Spellings,
    check_spelling,
    doubts_of_codes,
    is_unknown,
    listed_values,
    quantity,
    text_column,
)
from arise_jax.io.samples.dates import DAY_FIRST, MONTH_FIRST
from arise_jax.io.samples.follow_up import FollowUp
from arise_jax.io.samples.losses import Bands, bands_of_numbers
from arise_jax.io.settings import compile_pattern, name_of, names_of
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.messages import InputError, counted, option, some

Classes = Sequence[str] | Mapping[str, Any]
"""Labels to keep, or merges such as "other=BN,HE"; or for each class, its label or labels."""


@dataclass(frozen=True)
class OutcomeColumns:
    """Where the user says that the outcome is, by the parameters of `read_data`. It may be nowhere."""

    label: str | None
    label_pattern: str | None
    label_file: Path | None
    follow_up: FollowUp | None
    value: str | None
    spellings: Spellings

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        label, event, start, value = (name_of(given[key]) for key in ("label", "event", "start", "value"))
        pattern = given["label_pattern"] and composed(given["label_pattern"])
        times = list(dict.fromkeys(filter(None, map(name_of, names_of(given["time"])))))
        event_values = names_of(given["event_values"])
        ways = {"label": label, "label_pattern": pattern, "time": times, "value": value}
        named = [option(parameter) for parameter, name in ways.items() if name]
        if len(named) > 1:
            raise InputError(f"Give {named[0]} or {named[1]}, not both.")
        if bool(times) != bool(event) or event in times:
            raise InputError(
                f"Survival needs two columns: {option('time')}, and {option('event')} for whether the event happened "
                "then."
            )
        if event_values and not event:
            raise InputError(f"{option('event_values')} needs {option('event')}, the column in which to look for it.")
        if start and not times:
            raise InputError(f"{option('start')} needs {option('time')}, the column of the dates at the end.")
        if given["date_order"] not in (None, DAY_FIRST, MONTH_FIRST):
            raise InputError(
                f"{option('date_order')} must be {DAY_FIRST} or {MONTH_FIRST}, not {given['date_order']!r}."
            )
        spellings = Spellings(names_of(given["missing"]), given["decimal"], given["date_order"])
        follow_up = FollowUp(times, event, event_values, start, spellings) if event else None
        label_file = Path(given["samples"]) if is_cls(given["samples"]) else None
        return cls(label, pattern, label_file, follow_up, value, spellings)

    @property
    def columns(self) -> list[str]:
        """Their names. The first is one that every sample should have, and so tells samples from remarks."""
        survival = self.follow_up
        names = [self.label, self.value] if survival is None else [survival.event, *survival.times, survival.start]
        return list(filter(None, names))

    def labels(self, matrix: SampleMatrix) -> pd.Series | None:
        """The classes as text, with the missing ones still among them."""
        if self.label_file is not None:
            listed = read_cls(self.label_file)
            if len(listed) != len(matrix.rows):
                raise InputError(
                    f"{self.label_file.name} has {len(listed)} labels, but the matrix has {len(matrix.rows)} samples."
                )
            labels = pd.Series(listed, dtype=object, name=self.label or "class")
        elif self.label_pattern:
            labels = _labels_from_names(matrix.samples, self.label_pattern)
        else:
            return text_column(matrix, self.label, "label") if self.label else None
        return labels.mask(labels.map(self.spellings.is_code).astype(bool), "")

    def gaps(self, matrix: SampleMatrix) -> list[Gaps]:
        """Of the columns that `numbers` reads."""
        if self.value:
            cells = text_column(matrix, self.value, "value")
            return [Gaps(cells, self.spellings.lack_number(cells))]
        return self.follow_up.gaps(matrix) if self.follow_up else []

    def bands(self, matrix: SampleMatrix) -> Bands:
        """Of the outcome that `numbers` reads, as far as it is known."""
        if self.value:
            numbers = text_column(matrix, self.value, "value").map(self.spellings.number)
            return [bands_of_numbers(numbers.to_numpy(float), self.value)]
        return self.follow_up.bands(matrix) if self.follow_up else []

    def numbers(self, matrix: SampleMatrix) -> pd.Series | pd.DataFrame | None:
        """The quantity, or the event and the time, of samples that have no gaps there."""
        if self.value:
            values = quantity(text_column(matrix, self.value, "value"), matrix.places, self.spellings.decimal, "value")
            matrix.notes += doubts_of_codes(values, self.value)
            return pd.Series(values, matrix.index, name=self.value)
        return self.follow_up.read(matrix) if self.follow_up else None


def is_cls(samples: str | Path | None) -> bool:
    return samples is not None and kind_of(Path(samples)) == ".cls"


def _labels_from_names(samples: list[str] | None, pattern: str) -> pd.Series:
    """What the pattern's first group matches in each name, or the whole match; empty where there is none."""
    if samples is None:
        raise InputError(f"{option('label_pattern')} needs the samples' names. Name their column with {option('id')}.")
    matches = [compile_pattern(pattern).search(name) for name in samples]
    if not any(matches):
        raise InputError(f"{option('label_pattern', pattern)} matches none of the samples' names: {some(samples)}.")
    return pd.Series(
        [(match[bool(match.groups())] or "") if match else "" for match in matches], dtype=object, name="label"
    )


def class_of_labels(classes: Classes, labels: Collection[str]) -> dict[str, str]:
    """The class of each label that the user names. `labels` are those of the file, which settle what a text means."""
    if isinstance(classes, Mapping):
        merges = [(names_of(name)[0].strip(), names_of(members)) for name, members in classes.items()]
    else:
        merges = [_merge(text, labels) for text in names_of(classes)]
    class_of: dict[str, str] = {}
    for name, members in merges:
        if not members or (members != [name] and is_unknown([name])[0]):
            raise InputError(f"In {option('classes')}, a class needs a name and its labels, as in 'other=BN,HE'.")
        for label in members:
            if class_of.setdefault(label, name) != name:
                raise InputError(f"{option('classes')} puts {label!r} in both {class_of[label]!r} and {name!r}.")
    # Another cohort may have its labels merged already.
    return {name: name for name, _ in merges if name in labels} | class_of


def _merge(text: str, labels: Collection[str]) -> tuple[str, list[str]]:
    name, is_merge, members = text.partition("=")
    if text in labels or not is_merge:
        return text, [text]
    return name.strip(), list(filter(None, listed_values(members, labels)))


def merged(labels: pd.Series, classes: Classes, may_lack: bool, notes: list[Any]) -> pd.Series:
    """Each sample's class, or NaN if it is left out. New samples for a model `may_lack` some of the labels."""
    check_spelling(labels)
    present = labels.unique().tolist()
    class_of = class_of_labels(classes, present)
    absent, others = [label for label in class_of if label not in present], labels[~labels.isin(list(class_of))]
    # Where no label is left over, an absent one cannot be a misspelling.
    if absent and not (may_lack and is_unknown(others).all() and len(others) < len(labels)):
        raise InputError(
            f"{option('classes')} {some(absent)} is not among the labels: {some(present, 12)}. Give each class by "
            "itself, and merge labels as in 'other=BN,HE'."
        )
    if len(others):
        notes.append(f"Left out {counted(len(others), 'sample')} of other classes: {some(others.unique(), 10)}.")
    for name in dict.fromkeys(class_of.values()):
        members = [label for label in present if class_of.get(label) == name]
        if members not in ([], [name]):
            notes.append(f"The class {name!r} is made of {some(members, 12)}.")
    return pd.Series([class_of.get(label, np.nan) for label in labels], dtype=object, name=labels.name)
