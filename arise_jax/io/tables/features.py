"""Which of a matrix's features are used, whatever file it came from."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.makers.microbiome import nested_rows
from arise_jax.io.settings import ReadSettings, matching, require_matches
from arise_jax.io.tables.matrix import Flag, SampleMatrix, left_out
from arise_jax.support.errors import option
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.wording import counted, some

_KINDS_BY_NAME = {
    "total or count of unassigned reads": (
        rf"(?i:{vocabulary.TOTAL.pattern})"
        # HTSeq, STAR and HUMAnN
        r"|(?i:__(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique))"
        r"|(?i:n_(unmapped|multimapping|nofeature|ambiguous))"
        r"|(UNMAPPED|UNINTEGRATED|UNGROUPED|READS_UNMAPPED)(\|.*)?"
    ),
    "contaminant or decoy": r"(CON__|REV__|(?i:contam_)|Cont_|cRAP[-_]|rev_(sp|tr|contam)|DECOY_|(sp|tr)\|Cont_).*",
    "control probe": r"(POS_[A-F]|NEG_[A-H])( ?\([\d.]+\))?",  # NanoString's
}
_NO_FEATURE = re.compile("|".join(_KINDS_BY_NAME.values()))
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{4}}[-/]\d\d[-/]\d\d( 00:00:00)?|\d\d?[./]\d\d?[./]\d{{4}}|\d\d?[- ]{_MONTH}([- ]\d+)?|{_MONTH}-\d\d",
    re.IGNORECASE,
)
# Spreadsheets count days from 1900. These are the years 2001 to 2036.
_DAY_NUMBER = re.compile(r"(3[7-9]|4\d)\d{3}")
_FEWEST_TO_COUNT = 6


def chosen_features(matrix: SampleMatrix, settings: ReadSettings) -> SampleMatrix:
    """Without what the user leaves out, and what is no feature."""
    samples = matrix.sample_names if matrix.samples_in == "columns" else []
    known = [*samples, *matrix.other_names, *matrix.features]
    for parameter in ("columns", "drop", "keep"):
        require_matches(known, getattr(settings, parameter), parameter)
    if settings.features:
        matrix = matrix.of_features(settings.wanted(matrix.features))
    elif matrix.samples_in == "columns":
        matrix = matrix.of_features(~matching(matrix.features, settings.drop))
    else:
        matrix = matrix.of_features(settings.chosen(matrix.features))
    names = matrix.features
    flags = [*matrix.flags, *_flags_by_name(names)]
    if not settings.features:
        flags += nested_rows(names, settings.rank)
    protected = _protected(names, flags, settings)
    kept = np.ones(len(names), bool)
    for flag in flags:
        marked = flag.marked & ~protected & kept
        way_out = f" {option('keep')} makes one a feature." if flag.overridable else ""
        matrix.notes += left_out((names[one] for one in np.flatnonzero(marked)), flag.noun, flag.reason, way_out)
        kept &= ~marked
    matrix = matrix.of_features(kept)
    matrix.notes += _doubts_of_dates(matrix.features)
    return matrix


def _protected(names: list[str], flags: list[Flag], settings: ReadSettings) -> np.ndarray:
    """What the user keeps. A model's feature is kept too, unless an unmarked one has its name."""
    if not settings.features:
        return matching(names, settings.keep)
    unmarked = set(compress(names, ~np.any([np.zeros(len(names)), *(flag.marked for flag in flags)], axis=0)))
    return np.array([name not in unmarked for name in names], bool)


def _flags_by_name(names: list[str]) -> list[Flag]:
    found = np.flatnonzero(vocabulary.are(_NO_FEATURE, names))
    flags = []
    for kind, pattern in _KINDS_BY_NAME.items():
        marked = np.zeros(len(names), bool)
        marked[found] = vocabulary.are(re.compile(pattern), (names[position] for position in found))
        flags.append(Flag(marked, "name", f" of a {kind}"))
    return flags


def _doubts_of_dates(names: list[str]) -> list[Finding]:
    dated = list(filter(_DATE.fullmatch, names))
    day_numbers = list(filter(_DAY_NUMBER.fullmatch, names))
    if day_numbers and sum(map(str.isdecimal, names)) == len(day_numbers) < len(names) / 2:
        dated += day_numbers
    if not dated or len(dated) == len(names):
        return []
    found = (
        f"{counted(len(dated), 'feature')} with a date for a name: {some(dated)}. Excel turns gene symbols such as "
        "MARCH1 and SEPT2 into dates."
    )
    ways = f"Restore them from the original file, or name the features by another column with {option('feature_id')}."
    return [Finding(Code.DATE_NAMES, Action.DOUBTED, found, ways, features=tuple(dated))]


def without_sheet_columns(matrix: SampleMatrix, described: pd.Index, settings: ReadSettings) -> SampleMatrix:
    """A column that the sample sheet has too describes the samples."""
    listed = set(described)
    both = np.fromiter((name in listed for name in matrix.features), bool) & ~matching(matrix.features, settings.keep)
    if settings.features or not both.any():
        return matrix
    matrix.notes.append(
        f"Left out {some(compress(matrix.features, both), 10)}, which the sample sheet has too. "
        f"{option('keep')} makes one a feature."
    )
    return matrix.of_features(~both)


def is_bookkeeping(names: Sequence[str], values: np.ndarray) -> np.ndarray:
    """For each column of `values`, which has a row for each sample."""
    found = counts_up(values)
    for column in np.flatnonzero(vocabulary.are(vocabulary.BOOKKEEPING, names)).tolist():
        found[column] |= _is_as_named(names[column], values[:, column])
    return found


def _is_as_named(name: str, values: np.ndarray) -> bool:
    """Whether the values bear the name out. The fly has genes called run and row, whose counts scatter."""
    distinct = np.unique(values[np.isfinite(values)])
    are_whole = len(distinct) > 0 and bool((distinct % 1 == 0).all())
    if vocabulary.RUN.fullmatch(name):
        is_sorted = len(values) >= _FEWEST_TO_COUNT and (np.diff(values) >= 0).all()
        are_neighbours = (distinct >= 1).all() and (np.diff(distinct) == 1).all()
        return are_whole and bool(is_sorted or are_neighbours)
    if vocabulary.CLASS.fullmatch(name):
        return are_whole and len(distinct) < len(values) and np.abs(distinct).max() <= len(values)
    return True


def counts_up(values: np.ndarray) -> np.ndarray:
    if len(values) < _FEWEST_TO_COUNT:
        return np.zeros(values.shape[1], bool)
    found = values[1] - values[0] == 1
    found[found] = (np.diff(values[:, found], axis=0) == 1).all(axis=0)
    return found
