"""Downloads from public repositories: cBioPortal, GEO and the GDC."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from arise_jax.io.cells.grid import Grid
from arise_jax.io.makers.headers import table_with
from arise_jax.io.settings import Sheet
from arise_jax.io.tables.layout import Table, find_table, table_at
from arise_jax.support.messages import InputError, option

GDC_ISOFORMS = "GDC file of isoforms"
_CBIOPORTAL_TYPES = {"STRING", "NUMBER", "BOOLEAN"}
_CHARACTERISTICS = re.compile(r"characteristics(?:_(ch\d))?", re.IGNORECASE)
_TABLE_END = "!series_matrix_table_end"
_MOST_TITLES = 5


def cbioportal(page: Grid, _: Path) -> Table | None:
    """cBioPortal's clinical files. Lines that start with # give each column's display name, description and type."""
    top = page.top(10)
    comments = [row for row, start in enumerate(top.column(0)) if start.startswith("#") and top.filled[row] > 1]
    cells_by_row = [{cell.removeprefix("#").upper() for cell in top.row(row) if cell} for row in comments]
    if not any(cells <= _CBIOPORTAL_TYPES for cells in cells_by_row) or comments[-1] + 2 >= len(page):
        return None
    table = table_at(page, comments[-1] + 1)
    table.format, table.samples_in, table.sample_ids = "cBioPortal clinical file", "rows", ("SAMPLE_ID", "PATIENT_ID")
    shown = page.part(columns=table.body.columns).row(comments[0])
    for display_name, name in zip(shown, table.names, strict=True):
        if display_name not in table.names:
            table.aliases[display_name] = table.aliases[display_name.removeprefix("#")] = name
    return table


def gdc_counts(page: Grid, _: Path) -> Table | None:
    """One sample's file from the GDC: STAR's counts of genes, or the counts of miRNAs or of their isoforms."""
    table = table_with(page, "gene_id", "unstranded", "stranded_first") or table_with(page, "miRNA_ID", "read_count")
    if table is not None:
        table.format = GDC_ISOFORMS if table.has("isoform_coords") else "GDC file"
        table.feature_ids = ("gene_id", "isoform_coords", "miRNA_ID")
        # The GDC takes all libraries as unstranded. STAR's rows of unassigned reads end before the TPM.
        table.measures, table.may_be_ragged = ("unstranded", "read_count"), True
    return table


class _Field(NamedTuple):
    """`channel` is None for GEO's own rows, and `repeat` counts a sample's fields of one name from 1."""

    name: str
    channel: str | None
    repeat: int


def is_series_matrix(page: Grid) -> bool:
    starts = page.top(_MOST_TITLES).column(0) if len(page) else []
    return any(start.lower().startswith(("!series_", "!sample_")) for start in starts)


def geo(page: Grid, path: Path) -> Table | None:
    """GEO's series matrix: lines that start with ! describe the series and its samples, and enclose the table."""
    if not is_series_matrix(page):
        return None
    header = _end_of_descriptions(page)
    last_starts = [start.lower() for start in page.part(rows=slice(-_MOST_TITLES, None)).column(0)]
    ending = last_starts.index(_TABLE_END) if _TABLE_END in last_starts else None
    end = len(page) if ending is None else len(page) - len(last_starts) + ending
    if end - header < 2:
        raise InputError(
            f"{path.name} has an empty table, as is usual for a sequencing series. Download the counts from the "
            f"series' supplementary files and pass those as the matrix, with this file as {option('samples')}."
        )
    if ending is None:
        raise InputError(f"{path.name} stops before the end of its table. Download it again.")
    table = find_table(page.part(rows=slice(header, end)), path)
    table.format, table.samples_in, table.measured = "GEO series matrix", "columns", table.after(0)
    fields, table.aliases = _fields(page.part(rows=slice(header), columns=table.body.columns))
    table.above = {name: ["", *cells] for name, cells in fields.items()}
    in_both = [name for name, own in table.aliases.items() if own == f"{name}:ch1"]
    if in_both:
        table.notes.append(
            f"The array has two channels. {in_both[0]!r} means '{in_both[0]}:ch1', and '{in_both[0]}:ch2' is the other."
        )
    return table


def series_as_sheet(page: Grid) -> Sheet:
    descriptions = page.part(rows=slice(_end_of_descriptions(page)))
    fields, aliases = _fields(descriptions.part(columns=~descriptions.empty_columns()))
    cells = pd.DataFrame(fields, dtype=object)
    return Sheet(cells, [f"column {number + 2}" for number in range(len(cells))], aliases)


def _end_of_descriptions(page: Grid) -> int:
    starts = [start.lower() for start in page.top(10_000).column(0)]
    return 1 + max(row for row, start in enumerate(starts) if start.startswith("!") and start != _TABLE_END)


def _fields(descriptions: Grid) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each field's cell for each sample, under a name of its own; and other names by which it goes."""
    n_samples = len(descriptions.columns) - 1
    cells_of: dict[_Field, list[str]] = defaultdict(lambda: [""] * n_samples)
    seen: Counter[tuple[int, str, str | None]] = Counter()
    for key, *cells in descriptions.text().tolist():
        if not key.lower().startswith("!sample_"):
            continue
        for sample, cell in enumerate(cells):
            name, channel, value = _parsed(key[len("!Sample_") :], cell)
            if cell:
                seen[sample, name, channel] += 1
                cells_of[_Field(name, channel, seen[sample, name, channel])][sample] = value
    names, aliases = _names(list(cells_of))
    return {names[field]: cells for field, cells in cells_of.items()}, aliases


def _parsed(row_name: str, cell: str) -> tuple[str, str | None, str]:
    """A characteristic names itself in every cell, and its row may differ from sample to sample."""
    characteristics = _CHARACTERISTICS.fullmatch(row_name)
    name, colon, value = cell.partition(":")
    if characteristics and colon:
        return name.strip(), (characteristics[1] or "ch1").lower(), value.strip()
    return row_name, None, cell


def _names(fields: list[_Field]) -> tuple[dict[_Field, str], dict[str, str]]:
    channels_of = defaultdict(set)
    for field in fields:
        if field.channel:
            channels_of[field.name].add(field.channel)
    repeated = {(field.name, field.channel) for field in fields if field.repeat > 1}
    names, aliases = {}, {}
    for field in fields:
        channels = channels_of[field.name]
        if field.channel is None:
            # The submitter's own status or type is the one that a user means.
            name = f"Sample_{field.name}" if channels else field.name
            names[field] = name if field.repeat == 1 else f"{name} ({field.repeat})"
            continue
        number = f" ({field.repeat})" if (field.name, field.channel) in repeated else ""
        short, full = f"{field.name}{number}", f"{field.name}:{field.channel}{number}"
        if len(channels) == 1:
            names[field], aliases[full] = short, short
        else:
            names[field] = full
            if field.channel == "ch1":
                aliases[short] = full
    return names, aliases
