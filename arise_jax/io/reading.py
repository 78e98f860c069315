"""From a user's files to a matrix, labels and descriptions that belong together."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.errors import InputError, option
from arise_jax.io import labels as columns_of
from arise_jax.io import outcomes
from arise_jax.io.assay import Assay, ReadOptions, matching
from arise_jax.io.containers import kind_of
from arise_jax.io.joining import check_distinct, join
from arise_jax.io.layout import PATIENT_NAME
from arise_jax.io.matrices import Clues, open_matrix, open_sheet
from arise_jax.io.omics import read_cls
from arise_jax.wording import counted, some


@dataclass(frozen=True)
class SampleData:
    """All but `notes` have the samples as their index. `notes` say what was read and what was left out.

    `y` holds the labels or the quantity. For survival it is a DataFrame with the columns of the event and the time.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame | None
    groups: pd.Series | None
    batch: pd.Series | None
    covariates: pd.DataFrame | None
    notes: list[str]
    clinical: pd.DataFrame | None = None
    subgroup: pd.Series | None = None
    sites: pd.Series | None = None


def read_data(
    matrix: str | Path,
    label: str | None = None,
    *,
    samples: str | Path | None = None,
    label_pattern: str | None = None,
    time: str | None = None,
    event: str | None = None,
    event_values: Sequence[str] = (),
    value: str | None = None,
    drop_unknown: bool = False,
    site: str | None = None,
    group: str | None = None,
    batch: str | None = None,
    covariates: Sequence[str] = (),
    clinical: Sequence[str] = (),
    subgroup: str | None = None,
    classes: Sequence[str] = (),
    drop_samples: Sequence[str] = (),
    id: str | None = None,
    samples_in: str | None = None,
    sheet: str | None = None,
    samples_sheet: str | None = None,
    columns: Sequence[str] = (),
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    missing: Sequence[str] = (),
    zeros_missing: bool = False,
    decimal: str | None = None,
    features: Collection[str] = (),
) -> SampleData:
    """Read a matrix, and perhaps a sample sheet. The manual's page on files has the formats and the rules.

    Parameters
    ----------
    matrix, samples : the matrix's file; and a sample sheet, joined by sample ID, or a CLS file, joined by position.
    label, group, batch, covariates, clinical, subgroup, site : names of columns, in the sheet or the matrix's file.
    time, event, value : instead of `label`, the columns of a survival time and its event; or that of a quantity.
    event_values : the values of `event` that mean that it happened. Needed only where its spelling is unclear.
    drop_unknown : leave out the samples whose outcome is missing.
    label_pattern : instead of `label`, a regular expression whose first group finds the class in a sample's name.
    classes, drop_samples : the classes to keep; and samples to leave out, as names or shell patterns.
    id, samples_in : the column of sample IDs; and "rows" or "columns". Needed only where the files leave them open.
    sheet, samples_sheet : the worksheet of each workbook.
    columns, drop, keep : names or patterns of the only columns to read; of columns or features to leave out; and of
        features that look like IDs.
    missing, zeros_missing, decimal : more spellings of a missing value; whether 0 is one; and the decimal mark.
    features : read only these features, as far as the file has them. They also tell its orientation.
    """
    _require_one_outcome(label, label_pattern, time, event, value, _listed(event_values))
    measured = {parameter: name for parameter, name in [("event", event), ("time", time), ("value", value)] if name}
    label, by_position = label and label.strip(), samples is not None and kind_of(Path(samples)) == ".cls"
    covariates, classes, drop_samples = _listed(covariates), _listed(classes), _listed(drop_samples)
    options = ReadOptions(
        sheet, samples_in, id, _listed(columns), _listed(drop), _listed(keep), _listed(missing), decimal, features
    )
    outcome_name = label or time or value
    table = None if samples is None or by_position else open_sheet(Path(samples), samples_sheet, outcome_name)
    described = label, group, batch, subgroup, site, *measured.values(), *covariates, *_listed(clinical)
    reserved = {name for name in described if name}
    assay = open_matrix(
        Path(matrix), options, Clues(table, by_position, outcome_name, label_pattern, features), reserved
    )
    if table is not None:
        assay = _without_sheet_columns(join(assay, table, id), table.cells.columns, options)
    if assay.samples is not None:
        way_out = (
            f"If it names patients, give its column to {option('group')}; "
            f"or name the column of sample IDs with {option('id')}."
        )
        check_distinct(assay.samples, assay.places, "the matrix", way_out)

    y = _labels(assay, label, label_pattern, Path(samples) if samples and by_position else None)
    kept = _chosen_samples(assay, y, classes, drop_samples)
    if drop_unknown:
        cells = [columns_of.text_column(assay, name, parameter) for parameter, name in measured.items()]
        kept = _with_known_outcome(assay, kept, cells if y is None else [y])
    rows = np.flatnonzero(kept)
    places, index = (
        [assay.places[row] for row in rows],
        pd.Index(np.array(_sample_names(assay), object)[rows], name="sample"),
    )

    def column(name: str, parameter: str) -> pd.Series:
        return columns_of.text_column(assay, name, parameter).iloc[rows]

    def categories(name: str | None, parameter: str) -> pd.Series | None:
        return None if name is None else columns_of.categories(column(name, parameter), places).set_axis(index)

    def terms(names: list[str], parameter: str) -> pd.DataFrame | None:
        found = {name: columns_of.covariate(column(name, parameter), places, decimal) for name in names}
        return pd.DataFrame({name: one.set_axis(index) for name, one in found.items()}) if names else None

    y = None if y is None else columns_of.categories(y.iloc[rows], places, f" or {option('classes')}").set_axis(index)
    outcome: pd.Series | pd.DataFrame | None = y
    if value:
        outcome = outcomes.quantity(column(value, "value"), places, decimal, "value").set_axis(index)
    if time and event:
        had_event = outcomes.events(column(event, "event"), places, _listed(event_values))
        times = outcomes.quantity(column(time, "time"), places, decimal, "time")
        outcome = pd.DataFrame({event: had_event, time: times.to_numpy()}, index)
    if not assay.features:
        raise InputError(
            f"{Path(matrix).name} has no column of numbers to use as a feature. "
            + (f"It needs {some(features, 40)}." if features else "Check its separator and header.")
        )
    values = assay.values[rows]
    X = pd.DataFrame(np.where(values == 0, np.nan, values) if zeros_missing else values, index, _distinct(assay))
    notes = [_description(X, y, outcome), *assay.notes]
    if group is None and not features:
        notes += [
            f"Warning: {name!r} has repeats. If it names patients, give it to {option('group')}, "
            "or accuracy will be overstated."
            for name, cells in assay.annotations.iloc[rows].items()
            if PATIENT_NAME.fullmatch(name) and cells[cells != ""].duplicated().any()
        ]
    return SampleData(
        X,
        outcome,
        categories(group, "group"),
        categories(batch, "batch"),
        terms(covariates, "covariates"),
        notes,
        terms(_listed(clinical), "clinical"),
        categories(subgroup, "subgroup"),
        categories(site, "site"),
    )


def _require_one_outcome(
    label: str | None, pattern: str | None, time: str | None, event: str | None, value: str | None, named: list[str]
) -> None:
    ways = {"label": label, "label_pattern": pattern, "time": time, "value": value}
    given = [option(parameter) for parameter, name in ways.items() if name]
    if len(given) > 1:
        raise InputError(f"Give {given[0]} or {given[1]}, not both.")
    if bool(time) != bool(event) or (time and time == event):
        raise InputError(
            f"Survival needs two columns: {option('time')}, and {option('event')} for whether the event happened then."
        )
    if named and not event:
        raise InputError(f"{option('event_values')} needs {option('event')}, the column in which to look for it.")


def _with_known_outcome(assay: Assay, kept: np.ndarray, cells: list[pd.Series]) -> np.ndarray:
    unknown = kept & np.any([outcomes.is_unknown(column) for column in cells], axis=0)
    if unknown.any():
        names = np.array(_sample_names(assay), object)[unknown]
        assay.notes.append(f"Left out {counted(len(names), 'sample')} whose outcome is missing: {some(names, 10)}.")
    if not (kept & ~unknown).any():
        raise InputError("No sample is left: the outcome is missing for all of them.")
    return kept & ~unknown


def _listed(given: Sequence[str] | None) -> list[str]:
    return [str(item) for item in ([given] if isinstance(given, str | int | float) else given or [])]


def _sample_names(assay: Assay) -> list[str]:
    return assay.places if assay.samples is None else assay.samples


def _without_sheet_columns(assay: Assay, described: pd.Index, options: ReadOptions) -> Assay:
    """A column that the sample sheet has too describes the samples."""
    if (
        options.features
        or not (
            both := np.isin(assay.features, described.tolist()) & ~matching(assay.features, options.keep, "keep")
        ).any()
    ):
        return assay
    names = np.array(assay.features, object)
    assay.notes.append(
        f"Left out {some(names[both], 10)}, which the sample sheet has too. {option('keep')} makes one a feature."
    )
    return replace(assay, values=assay.values[:, ~both], features=names[~both].tolist())


def _labels(assay: Assay, label: str | None, pattern: str | None, cls: Path | None) -> pd.Series | None:
    if cls is not None:
        if len(labels := read_cls(cls)) != len(assay.values):
            raise InputError(f"{cls.name} has {len(labels)} labels, but the matrix has {len(assay.values)} samples.")
        return pd.Series(labels, dtype=object, name=label or "class")
    if pattern:
        return columns_of.labels_from_names(assay.samples, pattern)
    return columns_of.text_column(assay, label, "label") if label else None


def _chosen_samples(assay: Assay, y: pd.Series | None, classes: list[str], dropped: list[str]) -> np.ndarray:
    names = np.array(_sample_names(assay), object)
    kept = ~matching(names.tolist(), dropped, "drop_samples")
    if dropped:
        assay.notes.append(f"Left out {counted(int((~kept).sum()), 'sample')} as asked: {some(names[~kept], 10)}.")
    if classes and y is None:
        raise InputError(f"{option('classes')} needs labels. Give {option('label')} too.")
    if classes and y is not None:
        columns_of.check_spelling(y[kept])
        if unknown := [name for name in classes if name not in set(y[kept])]:
            raise InputError(
                f"{option('classes')} {some(unknown)} is not among the labels: {some(y[kept].unique(), 12)}."
            )
        if len(others := y[kept & ~y.isin(classes)]):
            assay.notes.append(
                f"Left out {counted(len(others), 'sample')} of other classes: {some(others.unique(), 10)}."
            )
        kept &= y.isin(classes).to_numpy()
    if not kept.any():
        raise InputError(f"No sample is left. Check {option('drop_samples')} and {option('columns')}.")
    return kept


def _distinct(assay: Assay) -> list[str]:
    """Number the repeats of a name, since gene symbols often repeat."""
    counts, taken, renamed = Counter(assay.features), set(assay.features), []
    numbers: Counter[str] = Counter()
    for name in assay.features:
        new = name
        while counts[name] > 1 and new in taken:
            numbers[name] += 1
            new = f"{name} ({numbers[name]})"
        taken.add(new)
        renamed.append(new)
    if numbers:
        assay.notes.append(
            f"Numbered the features of {counted(len(numbers), 'repeated name')} in order: {some(numbers)}."
        )
    return renamed


def _description(X: pd.DataFrame, y: pd.Series | None, outcome: pd.Series | pd.DataFrame | None) -> str:
    classes = ""
    if isinstance(outcome, pd.DataFrame):
        classes = f", {counted(int(outcome.iloc[:, 0].sum()), 'event')}"
    if y is not None:
        sizes = y.value_counts().sort_index()
        listed = ", ".join(f"{label}: {size}" for label, size in sizes.head(12).items()) + ", …" * (len(sizes) > 12)
        classes = f", {counted(len(sizes), 'class')} ({listed})"
    gaps = counted(int((~np.isfinite(X.to_numpy())).sum()), "missing cell")
    return f"Read {counted(len(X), 'sample')}, {counted(X.shape[1], 'feature')}{classes} and {gaps}."
