"""Formats that hold several tables in one file: mwTab, mzTab and xPONENT. We say which lines to save by themselves."""

from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import numpy as np

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import letters
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table, rows_starting, spans
from arise_jax.support.messages import InputError, option

# The best first: in Avg Net MFI, the background is subtracted and a sample's wells are averaged.
_XPONENT_BLOCKS = ("Avg Net MFI", "Net MFI", "Median")
# The starts of mzTab's header and rows, and the column of names: for small molecules, proteins and peptides.
_MZTAB_TABLES = [("SMH", "SML", "chemical_name"), ("PRH", "PRT", "accession"), ("PEH", "PEP", "sequence")]


def mwtab(page: Grid, path: Path) -> None:
    if not any(start.startswith("metabolomicsworkbench") for start in rows_starting(page, 5)):
        return
    starts = page.column(0)
    first, last = (
        next((row for row, start in enumerate(starts) if start.upper().endswith(f"_DATA_{mark}")), 0)
        for mark in ("START", "END")
    )
    advice = f"Its row Factors can be the {option('label')}."
    _refuse(path, "a Metabolomics Workbench file (mwTab)", page.part(rows=slice(first + 1, last)), advice)


def mztab(page: Grid, path: Path) -> None:
    if "mtd" not in rows_starting(page) or "mztabversion" not in map(letters, page.top(100).text()[:, :2].ravel()):
        return
    starts = np.array(page.column(0), object)
    header, row, names = next((table for table in _MZTAB_TABLES if table[0] in starts), _MZTAB_TABLES[0])
    advice = (
        f"Keep only the column that names the features, such as {names}, and those with abundance_assay in their "
        "headings. Head these with the samples' names: the lines that start with MTD say which sample each assay is."
    )
    _refuse(path, "an mzTab file", page.part(rows=np.isin(starts, [header, row])), advice)


def xponent(page: Grid, path: Path) -> None:
    program = rows_starting(page, 5).get("program")
    if program is None or "xponent" not in map(letters, page.row(program)):
        return
    titles = np.flatnonzero([letters(start) == "datatype" for start in page.column(0)]).tolist()
    bounds = pairwise([*titles, len(page)])
    blocks = {letters(page.row(row)[1]): page.part(rows=slice(row + 1, end)) for row, end in bounds}
    name = next((name for name in _XPONENT_BLOCKS if len(blocks.get(letters(name), ())) > 1), "")
    advice = f"They are the block {name!r}. With a sample sheet that lists only your samples, no standard is read."
    _refuse(path, "a Luminex xPONENT export", blocks.get(letters(name), page.top(0)), advice)


def xponent_block(table: Table, _: ReadSettings) -> None:
    """One block of an xPONENT export, whose count of beads is no analyte."""
    if table.has("Location", "Sample", "Total Events"):
        table.format, table.samples_in, table.sample_ids = "xPONENT block", "rows", ("Sample",)
        table.measured = np.array([letters(name) not in ("location", "sample", "totalevents") for name in table.names])


def _refuse(path: Path, kind: str, values: Grid, advice: str) -> NoReturn:
    if len(values) < 2:
        raise InputError(f"{path.name} is {kind} without a table of values. Give a table of samples and features.")
    raise InputError(
        f"{path.name} is {kind}, which is not one table but several. Save "
        f"{spans(range(values.lines[0], values.lines[-1] + 1), values.unit)} as a file of their own, and give that "
        f"file. {advice}"
    )
