"""Finding the samples that come from one patient, so that no split parts them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.audit.likeness import (
    SMALL_GROUP,
    Pairs,
    alike_samples,
    excess_likeness,
    identical_samples,
    profiles_of,
)
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import counted, option, some

_SOMEONE = (
    r"patient|subject|subj|case|participant|donor|individual|indiv|person|volunteer|child|infant|mother|proband"
    r"|animal|mouse|mice|rat|pig|dog|cow|sheep|monkey|macaque|ferret|hamster|rabbit"
)
_NUMBER = r"(submitter[\W_]?)?(id|identifier|name|no|nr|num|number|code|barcode|uuid|tag)"
PATIENT_COLUMN = re.compile(
    rf"[\W_]*((bcr|host|study|unique)[\W_]?)?(({_SOMEONE})s?(?P<number>[\W_]?{_NUMBER})?|(pat|pt|sub|ind|host)[\W_]?{_NUMBER}"
    r"|pid|rid|usubjid|mrn)\.?",
    re.IGNORECASE,
)
"""The whole name of a column that says whose each sample is."""

_FEWEST_PATIENTS, _FEWEST_IN_BAND = 4, 3
_LARGEST_PATIENT = 0.25
_LEAST_PURITY = 0.9
# In standard errors. Where only some samples share an entry, it is likelier to be a plate or a date.
_LEAST_EXCESS_OF_MOST, _LEAST_EXCESS_OF_SOME = 3.3, 5
_WORD = re.compile(r"[^\W\d_]+|\d+")
_MOST_WORDS = 8


class Patients(NamedTuple):
    """Whose each sample is, and how we know."""

    names: np.ndarray
    finding: Finding


class Stems(NamedTuple):
    """Each sample's name cut in two, as M3_day7 is into M3 and day7."""

    stems: list[str]
    rests: list[str]


def patients_in_columns(
    values: np.ndarray, samples: pd.Index, columns: pd.DataFrame, bands: np.ndarray, sources: Sequence[np.ndarray] = ()
) -> Patients | None:
    """Find patients by a column that describes the samples, or by a part of their names.

    A column that is named like patients is believed. Any other must be borne out by the values. `bands` are groups of
    samples with a like outcome, and `sources` the samples' sites or batches.
    """
    spelled_alike = [(str(name), _in_one_spelling(cells)) for name, cells in columns.items()]
    with_repeats = [(name, cells) for name, cells in spelled_alike if cells.dropna().duplicated().any()]
    named = [(name, cells) for name, cells in with_repeats if _names_patients(name, cells)]
    if named:
        name, cells = max(named, key=lambda column: column[1].nunique())
        if cells.nunique() > bands.max() + 1 or pd.Series(bands).groupby(_codes(cells)).nunique().max() > 1:
            return _patients(cells, samples, f"The column {name!r} gives several samples the same patient")
        found = (
            f"Each value of the outcome has only one {name!r}. No study can then tell a marker of the outcome from a "
            "mark of that individual."
        )
        return Patients(cells.to_numpy(object), Finding(Code.REPEATS, Action.DOUBTED, found))

    candidates = [(f"the same {name!r}", cells) for name, cells in with_repeats]
    candidates += [("the same part in their names", pd.Series(cut.stems)) for cut in cuts_of(samples)]
    candidates = [(shared, cells) for shared, cells in candidates if _could_be_patients(_codes(cells), bands)]
    if not candidates:
        return None
    profiles = profiles_of(values, [*sources, bands])
    evidence = [_evidence(cells, bands, profiles) for _, cells in candidates]
    if max(evidence) < 1:
        return None
    shared, cells = candidates[int(np.argmax(evidence))]
    return _patients(cells, samples, f"Samples with {shared} are more alike than others, as one patient's would be")


def patients_in_values(
    values: np.ndarray, samples: pd.Index, known: np.ndarray | None, bands: np.ndarray, sources: Sequence[np.ndarray]
) -> Patients | None:
    """Join the `known` patients whose samples are copies of each other, or far more alike than strangers' are."""
    names = np.array(list(map(str, samples if known is None else known)), object)
    before = np.arange(len(samples)) if known is None else pd.factorize(known)[0]
    codes = before.copy()
    for rows in [*identical_samples(values), *alike_samples(values, bands, sources, before)]:
        codes[np.isin(codes, codes[rows])] = codes[rows].min()
    joined = np.isin(codes, codes[codes != before])
    if not joined.any():
        return None
    _, first_rows, patient_of = np.unique(codes, return_index=True, return_inverse=True)
    # Samples may share a name, and then the name must not join them.
    of_patients = pd.Index(names[first_rows])
    names = (of_patients.to_numpy(object) if of_patients.is_unique else first_rows)[patient_of]
    found = "Some samples are copies of each other, or so alike that they seem to be of one patient"
    return Patients(names, _finding(found, samples[joined], codes[joined]))


def across_sites(patients: Patients, sites: np.ndarray, samples: pd.Index) -> Finding | None:
    """A study of sites leaves each out in turn, and so cannot keep such samples together."""
    n_sites = pd.Series(sites).groupby(patients.names).transform("nunique").to_numpy()
    if n_sites.max() == 1:
        return None
    found = "Samples of different sites seem to be of one patient, who would be tested on their own samples"
    mended = _finding(found, samples[n_sites > 1], patients.names[n_sites > 1])
    ways = f"Leave out all but one of each with {option('drop_samples')}."
    return Finding(Code.REPEATS, Action.STOPPED, mended.found, ways, mended.samples)


def cuts_of(samples: pd.Index) -> Iterator[Stems]:
    """The ways in which the names may hold a patient: in their first words, in their last, or in one between."""
    if not all(isinstance(name, str) for name in samples):
        return
    words = [list(_WORD.finditer(name)) for name in samples]
    places = range(1, min(_MOST_WORDS, max(map(len, words))))
    parts = [part for n in places for part in (slice(n), slice(-n), slice(n, None), slice(-n, None), slice(n, n + 1))]
    seen = set()
    for part in parts:
        spans = [(own[part][0].start(), own[part][-1].end()) if own[part] else (0, None) for own in words]
        stems = [name[start:end] for name, (start, end) in zip(samples, spans, strict=True)]
        partition = pd.factorize(np.array(stems, object))[0].tobytes()
        if partition not in seen and len(set(stems)) < len(stems):
            seen.add(partition)
            rests = [name[:start] + name[end:] * bool(end) for name, (start, end) in zip(samples, spans, strict=True)]
            yield Stems(stems, [rest.strip(" ._-") for rest in rests])


def _in_one_spelling(cells: pd.Series) -> pd.Series:
    """Mouse M1 and mouse m1 are one mouse. The first spelling stands for all."""
    first_spellings: dict[object, object] = {}
    keys = (_key(cell) if isinstance(cell, str) else cell for cell in cells)
    return pd.Series(list(map(first_spellings.setdefault, keys, cells)), dtype=object)


def _key(name: str) -> str:
    """The GDC repeats a patient for each of the aliquots that were pooled, as in C1, C1."""
    return ",".join(dict.fromkeys("".join(part.split()).casefold() for part in name.split(", ")))


def _names_patients(name: str, cells: pd.Series) -> bool:
    """A column called case or donor may hold just yes and no. One called donor_id does not."""
    match = PATIENT_COLUMN.fullmatch(name)
    return match is not None and cells.nunique() >= (2 if match["number"] else _FEWEST_PATIENTS)


def _codes(cells: pd.Series) -> np.ndarray:
    """A sample without an entry is a patient of its own."""
    codes = pd.factorize(cells.to_numpy(object))[0]
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _could_be_patients(groups: np.ndarray, bands: np.ndarray) -> bool:
    """Sites and visits have few, large groups. So do patients at times, but their samples then share an outcome."""
    table = pd.crosstab(groups, bands).to_numpy()
    sizes = table.sum(axis=1)
    if sizes.max() > _LARGEST_PATIENT * len(groups) or (table > 0).sum(axis=0).min() < _FEWEST_IN_BAND:
        return False
    # A few large groups among single samples are likelier to be strains or subtypes.
    if (sizes > 1).sum() < 2 * _FEWEST_IN_BAND and sizes.max() > _FEWEST_IN_BAND:
        return False
    if np.median(sizes[sizes > 1]) <= SMALL_GROUP:
        return True
    are_spread = (table[sizes > 1] > 0).sum(axis=0).min() >= _FEWEST_IN_BAND
    return bool(are_spread and table.max(axis=1).sum() >= _LEAST_PURITY * len(groups))


def _evidence(cells: pd.Series, bands: np.ndarray, profiles: np.ndarray) -> float:
    """How much more alike the samples with the same entry are, in units of what it takes to believe in patients."""
    if _acts_smoothly(cells, profiles):
        return 0
    codes = _codes(cells)
    are_most_repeated = pd.Series(codes).duplicated(keep=False).mean() >= 0.5
    needed = _LEAST_EXCESS_OF_MOST if are_most_repeated else _LEAST_EXCESS_OF_SOME
    return excess_likeness(codes, bands, profiles) / needed


def _acts_smoothly(cells: pd.Series, profiles: np.ndarray) -> bool:
    """People of one age are alike, but so are those a year apart. The numbers of patients are not like that."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if numbers.count() < cells.count():
        return False
    codes = _codes(cells)
    places = numbers.rank(method="dense").to_numpy()
    same = Pairs.within(codes, profiles)
    near = Pairs.within(np.where(np.isnan(places), -1 - codes, places // 2), profiles)
    neighbours = Pairs(near.number - same.number, near.total_correlation - same.total_correlation)
    return neighbours.correlation > same.correlation / 2


def _patients(cells: pd.Series, samples: pd.Index, found: str) -> Patients:
    names = np.array([f"only {sample}" if pd.isna(cell) else cell for cell, sample in zip(cells, samples, strict=True)])
    repeated = pd.Series(names).duplicated(keep=False).to_numpy()
    return Patients(names.astype(object), _finding(found, samples[repeated], names[repeated]))


def _finding(found: str, samples: pd.Index, patients: np.ndarray) -> Finding:
    n_sets = len(set(patients))
    example = some(samples[patients == patients[0]], 4)
    extent = f"{counted(len(samples), 'sample')} in {n_sets:,} sets, such as {example}" if n_sets > 1 else example
    response = (
        "Each set counts as one patient, whom no split parts. If they are of different "
        f"patients, give {option('accept', Code.REPEATS.value)}."
    )
    return Finding(Code.REPEATS, Action.MENDED, f"{found}: {extent}.", response, tuple(map(str, samples)))
