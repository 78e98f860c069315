"""What a file seems to hold, for a user who has yet to choose the options."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.audit.counts import are_counts
from arise_jax.io.cells import vocabulary
from arise_jax.io.reading import SampleData, frame_of, open_files
from arise_jax.io.samples.choice import SampleChoice
from arise_jax.io.samples.columns import is_unknown, text_column
from arise_jax.io.samples.sampling import found_patients, with_known_outcome
from arise_jax.io.settings import ReadSettings, name_of
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.findings import Audit

_TECHNICAL = re.compile(
    r".*(batch|plate|qc|check|date|scanner|slide|array|id$|file|sample.?type|volume|dilution|bar.?code).*", re.I
)
_LAYOUTS = {"rows": "a row for each sample", "columns": "a column for each sample", "long": "a row for each value"}
_MOST_CLASSES, _CELLS_STUDIED = 20, 1_000_000


class LabelSource(NamedTuple):
    """A column or a pattern that could give the labels. `parameter` is that of `read_data` which takes the `name`."""

    parameter: str
    name: str
    sizes: dict[str, int]
    n_missing: int
    cells: pd.Series

    @property
    def could_be_classes(self) -> bool:
        return 2 <= len(self.sizes) <= min(_MOST_CLASSES, sum(self.sizes.values()) / 2)

    @property
    def is_technical(self) -> bool:
        """Plates and dates fall into groups too, but are seldom what a user wants to predict."""
        return self.parameter == "label" and bool(_TECHNICAL.fullmatch(self.name))


class ScaleGuess(NamedTuple):
    """`transform` is the one that suits such values, as `run_study` names it."""

    words: str
    transform: str = "none"


@dataclass(frozen=True)
class Inspection:
    """`sources` has the likeliest first. `settings` are options of `read_data` that the file needs."""

    format: str
    X: pd.DataFrame
    notes: list[str]
    sources: list[LabelSource]
    scale: ScaleGuess
    settings: dict[str, str]
    labels: LabelSource | None
    """The user's labels, or else the likeliest, unless those are technical."""
    data: SampleData
    """As a study would read the samples whose outcome is known."""


def inspect_files(path: Path, **given: Any) -> Inspection:
    """Read as `read_data` does with these options, but guess where it would ask, and accept missing outcomes."""
    group, samples, audit = name_of(given["group"]), given["samples"], Audit(given["accept"])
    choice = SampleChoice.of(given, group)
    outcome = choice.outcome
    guesses: dict[str, str] = {}
    settings = choice.added_to(replace(ReadSettings.of(given), guesses=guesses))
    is_named = bool(outcome.columns or outcome.label_pattern or outcome.label_file)
    # Classes wait for the labels, if those are yet to be guessed.
    chosen = open_files(path, samples, choice if is_named else replace(choice, classes=[]), settings).chosen
    if is_named and given["drop_unknown"]:
        chosen = with_known_outcome(chosen, drop_unknown=True)
    matrix = chosen.matrix
    X = frame_of(matrix, path, settings)
    if chosen.labels is None:
        sources = _sources(matrix, X)
    elif outcome.label_pattern:
        sources = [_source("label_pattern", outcome.label_pattern, chosen.labels, matrix)]
    else:
        name = outcome.label or str(samples)
        sources = [_source("label" if outcome.label else "samples", name, chosen.labels, matrix)]
    is_usable = sources and (chosen.labels is not None or not (is_named or sources[0].is_technical))
    best = sources[0] if is_usable else None
    if best is not None and not is_named:
        chosen = choice.of_classes(chosen._replace(labels=best.cells.reset_index(drop=True)))
    notes = audit.remarks_among(matrix.notes)

    # The rest is as a study would read the samples whose outcome is known.
    known = with_known_outcome(chosen, drop_unknown=True)
    is_known = np.isin(matrix.rows, known.matrix.rows)
    studied = X if is_known.all() else X[is_known]
    if best is not None and best.name in X:
        studied = studied.drop(columns=best.name)
    audit.remarks_among(matrix.notes)
    matrix.notes.clear()
    y = known.y() if known.labels is None else known.labels.set_axis(studied.index)
    notes += audit.remarks_among(matrix.notes)
    groups = text_column(known.matrix, group, "group").set_axis(studied.index) if group else None
    if groups is None and len(studied):
        groups = found_patients(known.matrix, [*choice.used, *([best.name] if best else [])], studied, y, [], audit)
    data = SampleData(studied, y, groups, None, None, [], findings=audit.findings)
    layout = f", with {_LAYOUTS[matrix.samples_in]}" if matrix.samples_in else ""
    return Inspection(matrix.format + layout, X, notes, sources, _scale(X.to_numpy()), guesses, best, data)


def _source(parameter: str, name: str, cells: pd.Series, matrix: SampleMatrix) -> LabelSource:
    unknown = is_unknown(cells)
    is_control = np.array([sample in matrix.controls for sample in matrix.sample_names], bool)
    sizes = Counter(cells[~unknown])
    return LabelSource(parameter, name, dict(sorted(sizes.items())), int((unknown & ~is_control).sum()), cells)


def _sources(matrix: SampleMatrix, X: pd.DataFrame) -> list[LabelSource]:
    columns = [*matrix.annotations.items(), *_coded_columns(X)]
    found = [_source("label", name, cells, matrix) for name, cells in columns if name]
    found = [one for one in found if one.could_be_classes]
    found.sort(key=lambda one: (not vocabulary.OUTCOME.fullmatch(one.name), one.is_technical))
    return found if found and not found[0].is_technical else [*_patterns(matrix), *found]


def _coded_columns(X: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """Features with a few small whole values, where the others are not like that."""
    first = X.iloc[:20].to_numpy()
    is_code = ((first == np.round(first)) & (np.abs(first) < 10)).all(axis=0)
    if is_code.sum() > max(3, 0.01 * X.shape[1]) or is_code.sum() > 10:
        return []
    return [(name, cells.map("{:g}".format)) for name, cells in X.loc[:, is_code].items()]


def _patterns(matrix: SampleMatrix) -> list[LabelSource]:
    """A word at the same position in all the samples' names, such as ko and wt in ko_1 and wt_2."""
    words = [re.findall(r"[^\W\d_]+", name) for name in matrix.samples or []]
    found = []
    for position in range(min(map(len, words), default=0)):
        cells = pd.Series([own[position] for own in words], dtype=object)
        choices = "|".join(sorted(set(cells), key=lambda word: (-len(word), word)))
        for pattern in (f"({choices})", f"(?<![A-Za-z])({choices})(?![A-Za-z])"):
            matches = [re.search(pattern, name) for name in matrix.sample_names]
            if [match and match[1] for match in matches] == cells.tolist():
                found.append(_source("label_pattern", pattern, cells, matrix))
                break
    return [one for one in found if one.could_be_classes]


def _scale(values: np.ndarray) -> ScaleGuess:
    step = max(1, values.size // _CELLS_STUDIED)
    studied = values[:, ::step]
    known = studied[np.isfinite(studied)]
    if not known.size:
        return ScaleGuess("no values")
    low, middle, high = known.min(), np.median(known), known.max()
    span = f"from {low:.4g} to {high:.4g}, median {middle:.4g}, {np.mean(known == 0):.0%} zeros"
    totals = np.nansum(values, axis=1)
    if low < 0 and high > 1000:
        return ScaleGuess(f"intensities less their background, not logarithms ({span})")
    if low < 0:
        return ScaleGuess(f"logarithms or centred values ({span})")
    if np.allclose(totals, 1, rtol=0.02) or np.allclose(totals, 100, rtol=0.02):
        return ScaleGuess(f"shares of each sample's total ({span})")
    is_whole = (known == np.round(known)).all()
    if is_whole and high <= 2:
        return ScaleGuess(f"codes, such as genotypes ({span})")
    if high <= 1:
        return ScaleGuess(f"fractions, such as methylation's beta values ({span})")
    if are_counts(values) or (is_whole and (low == 0 or high <= 100) and np.median(known[known > 0]) < 10_000):
        return ScaleGuess(f"counts ({span})", "log-cpm")
    if high > 100:
        return ScaleGuess(f"intensities, counts or concentrations, not logarithms ({span})", "log")
    return ScaleGuess(f"logarithms or small concentrations ({span})")
