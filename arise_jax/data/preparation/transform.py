"""Transforms of each sample by itself. No sample learns of another, so they may precede the folds."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arise_jax.data.beyond import keeping_marks, measured
from arise_jax.data.preparation.extremes import name_cells
from arise_jax.support.messages import InputError, some
from arise_jax.support.schema import Positions, Positive

TRANSFORMS = ("none", "log", "log-cpm", "clr")
BY_BLOCK = "by block"
COUNTS = "counts"
"""The step that only checks values, which a `Normaliser` then takes to logarithms inside the folds."""


class Step(NamedTuple):
    """What is done to some columns: "none", "log", "log-cpm" or `COUNTS`."""

    name: str
    columns: Positions
    depth: Positive | None = None
    """If given, each sample's counts are first rarefied to this total."""


class Transform(NamedTuple):
    name: str = "none"
    """One of `TRANSFORMS`, or `BY_BLOCK` if the blocks' transforms differ."""
    zeros_missing: bool = False
    steps: tuple[Step, ...] = ()
    """Without any, `name` is the step of all columns."""
    of_blocks: tuple[str, ...] = ()
    """Each block's own among `TRANSFORMS`, for the report."""

    def steps_for(self, n_features: int) -> tuple[Step, ...]:
        return self.steps or (Step(self.name, np.arange(n_features)),)

    def columns_needed(self, wanted: np.ndarray, n_features: int) -> np.ndarray:
        """To transform the columns `wanted`: those in their order; or where totals are needed, all in theirs."""
        totalled = [step.columns for step in self.steps_for(n_features) if step.name == "log-cpm" or step.depth]
        touched = [columns for columns in totalled if np.isin(wanted, columns).any()]
        return np.unique(np.concatenate([wanted, *touched])) if touched else wanted

    def of_columns(self, kept: np.ndarray) -> "Transform":
        """For a matrix of only those columns."""
        steps = [step._replace(columns=np.flatnonzero(np.isin(kept, step.columns))) for step in self.steps]
        return self._replace(steps=tuple(step for step in steps if len(step.columns)))

    def with_gaps(self, values: np.ndarray) -> np.ndarray:
        """A copy with NaN for whatever counts as missing."""
        missing = np.isinf(values) | ((values == 0) & self.zeros_missing)
        return np.where(missing, np.nan, values)

    def apply(self, values: np.ndarray, samples: Sequence[object], features: Sequence[object]) -> np.ndarray:
        """The names are for messages."""
        values = self.with_gaps(values)
        for name, columns, depth in self.steps_for(values.shape[1]):
            if name != "none":
                names = np.asarray(features, object)[columns]
                given = values[:, columns]
                own = given if depth is None else _rarefied(given, depth)
                values[:, columns] = keeping_marks(_transformed(name, own, samples, names), given)
        return values

    def check(self, n_features: int) -> None:
        if self.name not in (*TRANSFORMS, BY_BLOCK):
            raise ValueError(f"its transform, {self.name!r}, is unknown")
        steps = self.steps_for(n_features)
        for step in steps:
            if step.name not in ("none", "log", "log-cpm", COUNTS):
                raise ValueError(f"its transform needs known steps, and {step.name!r} is none")
        if sorted(column for step in steps for column in step.columns) != list(range(n_features)):
            raise ValueError("each of its required_features must be in one of its steps")


def _rarefied(counts: np.ndarray, depth: float) -> np.ndarray:
    """Keep each read with the chance that leaves `depth` of them. A shallower sample stays as it is."""
    rarefied = counts.copy()
    for own in rarefied:
        is_counted = measured(own) > 0
        reads = np.ceil(own[is_counted] - 0.5).astype(np.int64)
        if reads.sum() > depth:
            # Seeded by the sample's own counts, so that its values depend on no other sample.
            rng = np.random.default_rng(zlib.crc32(reads.astype("<i8").tobytes()))
            own[is_counted] = rng.binomial(reads, depth / reads.sum())
    return rarefied


def _transformed(step: str, values: np.ndarray, samples: Sequence[object], features: np.ndarray) -> np.ndarray:
    if (values < 0).any():
        raise InputError(
            f"The {'log' if step == COUNTS else step} transform needs values of 0 or more, but there is "
            f"{name_cells(values < 0, values, samples, features.tolist())}. The values may be logarithms already; or "
            "if that is a code for a missing value, mark it as missing."
        )
    if step == COUNTS:
        return values
    if step == "log":
        return np.log2(values + 1)
    totals = np.nansum(measured(values), axis=1, keepdims=True)
    totals[np.isnan(measured(values)).all(axis=1)] = np.nan  # a sample may lack one block
    if not totals.all():
        raise InputError(
            f"Sample {some([samples[int(np.argmax(totals == 0))]])} has no counts at all, and so no CPM. Leave it out."
        )
    return np.log2(values / totals * 1e6 + 1)
