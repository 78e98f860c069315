"""One module for each maker's format. A new format is one module, and one entry in a list here.

A format is known by its cells, so it is read alike from text with any separator and from a workbook.
"""

from dataclasses import replace
from pathlib import Path

from arise_jax.io.grid import Grid
from arise_jax.io.layout import Table
from arise_jax.io.makers import (
    biobakery,
    biocrates,
    cbioportal,
    diann,
    featurecounts,
    fragpipe,
    gct,
    geo,
    illumina,
    maxquant,
    metabolights,
    msdial,
    nanostring,
    olink,
    qiime,
    somascan,
    spectronaut,
)
from arise_jax.io.request import Request

# These have a layout of their own. `cut_out(page, path)` gives the table, or None for another maker's file.
_LAYOUTS = (geo, gct, somascan, cbioportal, olink, msdial)
# These have an ordinary header. `describe(table, request)` says whether it is theirs, and if so fills in its fields.
_TABLES = (
    maxquant,
    fragpipe,
    diann,
    spectronaut,
    olink,
    biocrates,
    nanostring,
    illumina,
    metabolights,
    featurecounts,
    biobakery,
    qiime,
)


def cut_out(page: Grid, path: Path) -> Table | None:
    tables = (maker.cut_out(page, path) for maker in _LAYOUTS if len(page))
    return next((table for table in tables if table is not None), None)


def recognise(table: Table, request: Request) -> Table:
    """A user who says that the samples lie otherwise knows better."""
    for maker in _TABLES:
        described = replace(table, notes=list(table.notes))
        if maker.describe(described, request):
            is_overruled = request.samples_in and described.samples_in not in (request.samples_in, "long")
            return table if is_overruled else described
    return table
