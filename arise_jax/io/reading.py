"""From a user's files to a matrix, labels and descriptions that belong together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io.cells.vocabulary import composed
from arise_jax.io.makers.expression import read_cls
from arise_jax.io.matrices import kind_of, open_matrix, open_sheet
from arise_jax.io.samples import labels as columns_of
from arise_jax.io.samples import outcomes, sampling
from arise_jax.io.samples.joining import join
from arise_jax.io.samples.sampling import found_patients
from arise_jax.io.settings import ReadSettings, name_of, names_of, settings_of
from arise_jax.io.tables.features import chosen_features, without_sheet_columns
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.io.tables.naming import with_repeats_numbered
from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Audit, Finding, Note
from arise_jax.support.wording import counted, some


@dataclass(frozen=True)
class SampleData:
    """A matrix and what describes its samples, each with the samples as its index.

    `y` holds the labels or the quantity. For survival it is a DataFrame with the columns of the event and the time.
    `groups` are the patients, as you named them or as they were found. `notes` say what was read and what was left
    out. `findings` are those of the notes that a study's report should open with.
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
    findings: list[Finding] = field(default_factory=list)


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
    feature_id: str | None = None,
    measure: str | None = None,
    rank: str | None = None,
    accept: Sequence[str] = (),
) -> SampleData:
    """Read a matrix, and perhaps a sample sheet. The manual's page on files has the formats and the rules.

    Parameters
    ----------
    matrix : path
        The file of the matrix, or a folder with a file for each sample.
    label : str, optional
        The column of classes. This and the other columns that describe samples may be in the sheet or the matrix.
    samples : path, optional
        A sample sheet, joined by sample ID; or a CLS file, joined by position.
    label_pattern : str, optional
        Instead of `label`, a regular expression whose first group finds the class in a sample's name.
    time, event : str, optional
        Instead of `label`, the columns of a survival time, and of whether the event happened then.
    event_values : list of str
        The values of `event` that mean that it happened. Needed only where its spelling is unclear.
    value : str, optional
        Instead of `label`, the column of a quantity.
    drop_unknown : bool
        Leave out the samples whose outcome is missing.
    site, group, batch, subgroup : str, optional
        The columns of sites, patients, batches and subgroups. Without `group`, the other columns and the samples'
        names are searched for patients.
    covariates, clinical : list of str
        The columns to adjust for, and those of known predictors.
    classes : list of str
        The classes to keep.
    drop_samples : list of str
        Samples to leave out, as names or shell patterns.
    id : str, optional
        The column of sample IDs, where the files leave it open.
    samples_in : {"rows", "columns"}, optional
        Where the samples are, if the files leave it open.
    sheet, samples_sheet : str, optional
        The worksheet of each workbook.
    columns : list of str
        Names or patterns of the only columns to read.
    drop, keep : list of str
        Names or patterns of columns or features to leave out; and of features that would be left out otherwise.
    missing : list of str
        More spellings of a missing value.
    zeros_missing : bool
        Whether 0 is a missing value.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.
    features : collection of str
        Read only these features, as far as the file has them. They also tell its orientation.
    feature_id : str, optional
        The column that names the features.
    measure : str, optional
        Which of several measures to read: a part of the columns' names, a long table's column, or AnnData's layer.
    rank : str, optional
        The taxonomic rank to read from a MetaPhlAn table, such as "genus". The default is the species.
    accept : list of str
        The codes of findings for which the data are taken as they are. With "repeats", no patients are looked for.

    Returns
    -------
    SampleData
    """
    label, time, event, value = name_of(label), name_of(time), name_of(event), name_of(value)
    group, batch, subgroup, site = name_of(group), name_of(batch), name_of(subgroup), name_of(site)
    covariates, clinical, audit = names_of(covariates), names_of(clinical), Audit(accept)
    require_one_outcome(label, label_pattern, time, event, value, names_of(event_values))
    measured = {parameter: name for parameter, name in [("event", event), ("time", time), ("value", value)] if name}
    described = label, group, batch, subgroup, site, *measured.values(), *covariates, *clinical
    settings = settings_of(
        sheet=sheet,
        samples_in=samples_in,
        id=id,
        feature_id=feature_id,
        measure=measure,
        rank=rank,
        columns=columns,
        drop=drop,
        keep=keep,
        missing=missing,
        decimal=decimal,
        label_pattern=label_pattern,
    )
    settings = replace(
        settings, features=features, outcome=label or time or value, reserved=set(filter(None, described))
    )
    found = open_files(Path(matrix), samples, samples_sheet, settings)

    y = labels_of(found, label, settings.label_pattern, samples)
    outcome_cells = [columns_of.text_column(found, name, parameter) for parameter, name in measured.items()]
    kept = sampling.chosen_samples(found, y, names_of(classes), names_of(drop_samples))
    kept = sampling.with_known_outcome(found, kept, outcome_cells if y is None else [y], drop_unknown)
    found = found.of_samples(kept)
    index = _index_of(found)

    def column(name: str, parameter: str) -> pd.Series:
        return columns_of.text_column(found, name, parameter)

    def categories(name: str | None, parameter: str) -> pd.Series | None:
        return None if name is None else columns_of.categories(column(name, parameter), found.places).set_axis(index)

    def terms(names: Sequence[str], parameter: str) -> pd.DataFrame | None:
        read = {name: columns_of.covariate(column(name, parameter), found.places, decimal) for name in names}
        return pd.DataFrame({name: one.set_axis(index) for name, one in read.items()}) if names else None

    if y is not None:
        ways_out = f", {option('classes')} or {option('drop_unknown')}"
        named_places = [f"{place}, {name!r}" for place, name in zip(found.places, index, strict=True)]
        y = columns_of.categories(y[kept], named_places if label_pattern else found.places, ways_out).set_axis(index)
    sampling.require_distinct_ids(found, group)
    outcome = measured_outcome(found, time, event, names_of(event_values), value, decimal) if y is None else y
    X = frame_of(found, Path(matrix), settings, zeros_missing)
    groups, batches, sites = categories(group, "group"), categories(batch, "batch"), categories(site, "site")
    remarks = sorted_notes(found.notes, audit)
    if group is None and (outcome is not None or not features):
        sources = [one.to_numpy(str) for one in (sites, batches) if one is not None]
        groups = found_patients(found, settings, X, outcome, sources, audit)
    return SampleData(
        X,
        outcome,
        groups,
        batches,
        terms(covariates, "covariates"),
        [_description(X, y, outcome), *remarks, *map(str, audit.findings)],
        terms(clinical, "clinical"),
        categories(subgroup, "subgroup"),
        sites,
        audit.findings,
    )


def measured_outcome(
    found: SampleMatrix,
    time: str | None,
    event: str | None,
    event_values: list[str],
    value: str | None,
    decimal: str | None,
) -> pd.Series | pd.DataFrame | None:
    """The quantity, or the event and the time."""
    if value:
        cells = columns_of.text_column(found, value, "value")
        return outcomes.quantity(cells, found.places, decimal, "value").set_axis(_index_of(found))
    if time and event:
        had_event = outcomes.events(columns_of.text_column(found, event, "event"), found.places, event_values)
        times = outcomes.quantity(columns_of.text_column(found, time, "time"), found.places, decimal, "time")
        return pd.DataFrame({event: had_event, time: times.to_numpy()}, _index_of(found))
    return None


def sorted_notes(notes: Sequence[Note], audit: Audit) -> list[str]:
    """Hand the findings to the audit, and return the plain remarks."""
    audit.note(*(note for note in notes if isinstance(note, Finding)))
    return [note for note in notes if isinstance(note, str)]


def open_files(
    path: Path, samples: str | Path | None, samples_sheet: str | None, settings: ReadSettings
) -> SampleMatrix:
    """The matrix with its features chosen, and joined to the sample sheet if there is one."""
    if _is_cls(samples):
        settings = replace(settings, samples_in=settings.samples_in or "columns")
    elif samples is not None:
        settings = replace(settings, sheet=open_sheet(Path(samples), replace(settings, worksheet=samples_sheet)))
    found = chosen_features(open_matrix(path, settings), settings)
    found = sampling.without_repeated_controls(found)
    if settings.sheet is None:
        return found
    return without_sheet_columns(join(found, settings.sheet, settings.id), settings.sheet.cells.columns, settings)


def frame_of(found: SampleMatrix, path: Path, settings: ReadSettings, zeros_missing: bool) -> pd.DataFrame:
    if not found.features:
        raise InputError(
            f"{path.name} has no column of numbers to use as a feature. "
            + (f"It needs {some(settings.features, 40)}." if settings.features else "Check its separator and header.")
        )
    values = found.values()
    if zeros_missing:
        values[values == 0] = np.nan
    names = with_repeats_numbered(found.features, found.notes)
    if settings.features:
        as_asked = {composed(name): name for name in settings.features}
        names = [as_asked.get(name, name) for name in names]
    return pd.DataFrame(values, _index_of(found), names, copy=False)


def _index_of(found: SampleMatrix) -> pd.Index:
    return pd.Index(np.array(found.sample_names, object), name="sample")


def labels_of(
    found: SampleMatrix, label: str | None, pattern: str | None, samples: str | Path | None
) -> pd.Series | None:
    """As text, with the missing ones still among them."""
    if samples is not None and _is_cls(samples):
        labels = read_cls(Path(samples))
        if len(labels) != len(found.rows):
            raise InputError(
                f"{Path(samples).name} has {len(labels)} labels, but the matrix has {len(found.rows)} samples."
            )
        return pd.Series(labels, dtype=object, name=label or "class")
    if pattern:
        return columns_of.labels_from_names(found.samples, pattern)
    return columns_of.text_column(found, label, "label") if label else None


def _is_cls(samples: str | Path | None) -> bool:
    return samples is not None and kind_of(Path(samples)) == ".cls"


def require_one_outcome(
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


def _description(X: pd.DataFrame, y: pd.Series | None, outcome: pd.Series | pd.DataFrame | None) -> str:
    classes = ""
    if isinstance(outcome, pd.DataFrame):
        classes = f", {counted(int(outcome.iloc[:, 0].sum()), 'event')}"
    if y is not None:
        sizes = y.value_counts().sort_index()
        listed = ", ".join(f"{label}: {size}" for label, size in sizes.head(12).items()) + ", …" * (len(sizes) > 12)
        classes = f", {counted(len(sizes), 'class')} ({listed})"
    gaps = counted(X.size - np.count_nonzero(np.isfinite(X.to_numpy())), "missing cell")
    return f"Read {counted(len(X), 'sample')}, {counted(X.shape[1], 'feature')}{classes} and {gaps}."
