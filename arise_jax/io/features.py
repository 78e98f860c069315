"""Which of an assay's features are used, whatever file it came from."""

import re
from itertools import compress

import numpy as np
import pandas as pd

from arise_jax.io import vocabulary
from arise_jax.io.assay import Assay, Flag
from arise_jax.io.makers import biobakery
from arise_jax.io.request import Request, matching, require_matches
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


def chosen_features(assay: Assay, request: Request) -> Assay:
    """Without what the user leaves out, and what is no feature."""
    _check_patterns(assay, request)
    if request.features:
        assay = assay.of_features(request.wanted(assay.features))
    elif assay.samples_in == "columns":
        assay = assay.of_features(~matching(assay.features, request.drop))
    else:
        assay = assay.of_features(request.chosen(assay.features))
    names = assay.features
    flags = [*assay.flags, *_flags_by_name(names)]
    if not request.features:
        flags += biobakery.nested_rows(names, request.rank)
    protected = _protected(names, flags, request)
    left_out = np.zeros(len(names), bool)
    for flag in flags:
        marked = flag.marked & ~protected & ~left_out
        if marked.any():
            way_out = f" {option('keep')} makes one a feature." if flag.overridable else ""
            assay.notes.append(
                f"Left out {counted(int(marked.sum()), flag.noun)}{flag.reason}: "
                f"{some(compress(names, marked), 10)}.{way_out}"
            )
        left_out |= marked
    assay = assay.of_features(~left_out)
    assay.notes += _doubts_of_dates(assay.features)
    return assay


def _check_patterns(assay: Assay, request: Request) -> None:
    if request.columns or request.drop or request.keep:
        samples = assay.sample_names if assay.samples_in == "columns" else []
        names = [*samples, *assay.other_names, *assay.features]
        for parameter in ("columns", "drop", "keep"):
            require_matches(names, getattr(request, parameter), parameter)


def _protected(names: list[str], flags: list[Flag], request: Request) -> np.ndarray:
    """What the user keeps. A model's feature is kept too, unless an unmarked one has its name."""
    if not request.features:
        return matching(names, request.keep)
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


def without_sheet_columns(assay: Assay, described: pd.Index, request: Request) -> Assay:
    """A column that the sample sheet has too describes the samples."""
    listed = set(described)
    both = np.fromiter((name in listed for name in assay.features), bool) & ~matching(assay.features, request.keep)
    if request.features or not both.any():
        return assay
    assay.notes.append(
        f"Left out {some(compress(assay.features, both), 10)}, which the sample sheet has too. "
        f"{option('keep')} makes one a feature."
    )
    return assay.of_features(~both)
