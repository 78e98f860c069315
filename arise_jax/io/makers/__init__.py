"""The formats of instruments, pipelines and repositories. A new format is one function, and one line in a table here.

A format is known by its cells, so it is read alike from text with any separator and from a workbook.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from arise_jax.io.cells.grid import Grid
from arise_jax.io.makers import (
    affinity,
    discoverer,
    expression,
    metabolomics,
    microbiome,
    proteomics,
    repositories,
    sections,
)
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table

# These have a layout of their own. Each cuts the table out of a file's cells, or gives None for another maker's file.
_LAYOUTS: list[Callable[[Grid, Path], Table | None]] = [
    repositories.geo,
    expression.gct,
    affinity.somascan,
    repositories.cbioportal,
    affinity.olink_wide,
    metabolomics.msdial,
    sections.mwtab,
    sections.mztab,
    sections.xponent,
]
# These have an ordinary header. Each fills in the table's `format` and other fields, or leaves another maker's alone.
_TABLES: list[Callable[[Table, ReadSettings], None]] = [
    proteomics.maxquant,
    proteomics.fragpipe,
    proteomics.diann,
    proteomics.spectronaut,
    affinity.olink_long,
    discoverer.discoverer,
    sections.xponent_block,
    metabolomics.biocrates,
    expression.nanostring,
    expression.illumina,
    metabolomics.metabolights,
    expression.featurecounts,
    microbiome.biobakery,
    microbiome.qiime,
    microbiome.combined,
]


def cut_out(page: Grid, path: Path) -> Table | None:
    tables = (maker(page, path) for maker in _LAYOUTS if len(page))
    return next((table for table in tables if table is not None), None)


def recognise(table: Table, settings: ReadSettings) -> Table:
    """The table as its maker's format describes it. A user who says that the samples lie otherwise knows better."""
    for maker in _TABLES:
        described = replace(table, notes=list(table.notes))
        maker(described, settings)
        if described.format != table.format:
            is_overruled = settings.samples_in and described.samples_in not in (settings.samples_in, "long")
            return table if is_overruled else described
    return table
