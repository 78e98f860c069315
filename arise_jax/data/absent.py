"""A table of taxa lists only those that were found, so a taxon that new samples lack is 0."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from arise_jax.data.identity import identities_of, match, with_identities
from arise_jax.data.lineages import LINEAGE, ranks_of
from arise_jax.data.preparation.extremes import CODES
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, counted, option, some

# So many names do not agree by chance, however many rare taxa are lacking beside them.
_ENOUGH_IN_COMMON = 10
# A species' own name has a capital for its genus. Many lineages end in s__ or s__uncultured_bacterium.
_NAMED_RANK = re.compile(r"\w+?__[A-Z].*")


def with_absent_as_zero(
    X: pd.DataFrame,
    needed: Collection[str],
    accept: Collection[str],
    is_profile: bool = False,
    unread: Sequence[str] = (),
) -> tuple[pd.DataFrame, list[Finding]]:
    """X with zeros for the needed features that it lacks, if it is a profile of taxa or the user says so.

    `is_profile` is what the file's format says, and `unread` are the file's names that X leaves out. Where zeros are
    not in question, X comes back as it is, and what it lacks is for the caller to report.
    """
    is_asked_for = Code.ABSENT_AS_ZERO in accept
    has_lineages = any(map(LINEAGE.fullmatch, needed))
    if not isinstance(X, pd.DataFrame) or not (is_profile or is_asked_for or has_lineages):
        return X, []
    absent, present = _absent_and_present(X, needed)
    # A table cut down to the panel has lineages too, and so may one of Ct values, which has no zeros.
    is_whole = len(absent) <= len(needed) / 2 and (present == 0).any()
    is_profile = is_profile or (is_whole and all(map(LINEAGE.fullmatch, absent)))
    if not absent or not (is_profile or is_asked_for):
        return X, []

    found = (
        f"The data lack {len(absent):,} of the {counted(len(needed), 'feature')} that the model uses: {some(absent)}."
    )
    has_any = len(absent) < len(needed)
    if not (has_any and is_profile and is_asked_for):
        _require_same_names(found, absent, needed, [*map(str, X.columns), *unread], is_profile and has_any)
    if (present[~np.isin(present, CODES)] < 0).any():
        raise InputError(f"{found} They cannot count as 0, since the values are logarithms. Give the table in full.")
    zeros = pd.DataFrame(np.zeros((len(X), len(absent))), X.index, absent)
    if is_profile and has_any:
        zeros.loc[np.isnan(present).all(axis=1)] = np.nan  # the sample has no profile
    finding = Finding(Code.ABSENT_AS_ZERO, Action.MENDED, f"{found} They count as 0.", features=tuple(absent))
    return with_identities(pd.concat([X, zeros], axis=1), identities_of(X)), [finding]


def _absent_and_present(X: pd.DataFrame, needed: Collection[str]) -> tuple[list[str], np.ndarray]:
    """The needed features that X lacks, and the values of the others."""
    columns, identities = list(map(str, X.columns)), identities_of(X)
    found = match(needed, columns, identities, {})
    with_ids = {position for position, name in enumerate(columns) if name in identities and identities[name].ids}
    # A feature that has its ID in its name is no namesake with another ID. Any other may be there after all.
    unsure = {name for name, others in found.unsure.items() if not (name.endswith("]") and with_ids >= set(others))}
    absent = [name for name in needed if name not in found.positions and name not in unsure]
    present = X.iloc[:, list(found.positions.values())].select_dtypes("number")
    return absent, present.to_numpy(float, na_value=np.nan)


def offer_of_zeros(X: pd.DataFrame, needed: Collection[str]) -> str:
    """A sentence for the error about what X lacks. It is empty if X has other names, or holds no counts or shares."""
    absent, present = _absent_and_present(X, needed)
    known = present[np.isfinite(present)]
    are_counted = (known == 0).any() or (known % 1 == 0).all() or all(map(LINEAGE.fullmatch, absent))
    if not _has_enough(len(absent), len(needed)) or not are_counted or (known < 0).any():
        return ""
    way = option("accept", Code.ABSENT_AS_ZERO.value)
    return f" If the table leaves out whatever has no reads, as one of taxa does, give {way}."


def _has_enough(n_absent: int, n_needed: int) -> bool:
    return n_needed - n_absent >= min(n_needed / 2, _ENOUGH_IN_COMMON)


def _require_same_names(
    found: str, absent: list[str], needed: Collection[str], offered: list[str], may_overrule: bool
) -> None:
    """Zeros would be wrong for a taxon that is there under another name."""
    way = f"give {option('accept', Code.ABSENT_AS_ZERO.value)}" if may_overrule else "add them with the value 0"
    ways = f"Profile the samples with the study's database and rank. If these truly have no reads, {way}."
    others = {ranks_of(name)[-1]: name for name in sorted(set(offered) - set(needed)) if LINEAGE.fullmatch(name)}
    for name in absent:
        last = ranks_of(name)[-1]
        if last in others and _NAMED_RANK.fullmatch(last):
            raise InputError(f"{found} But {last!r} is there in another lineage, so the taxonomy differs. {ways}")
    if not _has_enough(len(absent), len(needed)):
        raise InputError(f"{found} So few agree that the table seems to name its features otherwise. {ways}")
