"""The outer folds of a repeated cross-validation, each with the seed of all that is fitted in it."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.data.splits import FoldRule, Folds, Split, make_splits
from arise_jax.errors import InputError


class OuterFold(NamedTuple):
    repeat: int
    number: int
    split: Split
    seed: int


def outer_folds(cohort: Cohort, folds: Folds, repeats: int, seed: int, rule: FoldRule) -> list[OuterFold]:
    """A number of folds is drawn `repeats` times. The user's own splits bring their own repeats."""
    if isinstance(folds, Integral):
        return [fold for repeat in range(repeats) for fold in _drawn_folds(cohort, folds, repeat, seed, rule)]
    splits = make_splits(cohort, cohort.all_rows, folds, np.random.default_rng(seed), rule)
    made: list[OuterFold] = []
    for repeat, its_splits in enumerate(_in_repeats(splits)):
        _require_every_stratum(cohort, its_splits, len(made))
        made += _seeded(its_splits, repeat, np.random.default_rng([seed, repeat]))
    return made


def _drawn_folds(cohort: Cohort, n_folds: Folds, repeat: int, seed: int, rule: FoldRule) -> list[OuterFold]:
    """One repeat's folds, which depend on no other repeat."""
    rng = np.random.default_rng([seed, repeat])
    return _seeded(make_splits(cohort, cohort.all_rows, n_folds, rng, rule), repeat, rng)


def _seeded(splits: Sequence[Split], repeat: int, rng: np.random.Generator) -> list[OuterFold]:
    seeds = rng.integers(2**32, size=len(splits)).tolist()
    return [OuterFold(repeat, number, split, seeds[number]) for number, split in enumerate(splits)]


def _in_repeats(splits: Sequence[Split]) -> Iterator[list[Split]]:
    """A new repeat begins where a sample would be held out for a second time."""
    repeat: list[Split] = []
    held_out: set[int] = set()
    for split in splits:
        if not held_out.isdisjoint(split.test.tolist()):
            yield repeat
            repeat, held_out = [], set()
        repeat.append(split)
        held_out.update(split.test.tolist())
    yield repeat


def _require_every_stratum(cohort: Cohort, splits: Sequence[Split], first: int) -> None:
    outcome = cohort.outcome
    absent = outcome.sizes(np.concatenate([split.test for split in splits])) == 0
    if absent.any():
        raise InputError(
            f"The repeat that begins with split {first} of folds holds out no sample of "
            f"{outcome.name_strata(absent)}, and so cannot be scored. Use a stratified splitter."
        )
