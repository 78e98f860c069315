"""cBioPortal's clinical files. Lines that start with # give each column's display name, description and type."""

from pathlib import Path

from arise_jax.io.grid import Grid
from arise_jax.io.header import table_at
from arise_jax.io.layout import Table

_TYPES = {"STRING", "NUMBER", "BOOLEAN"}


def cut_out(page: Grid, _: Path) -> Table | None:
    top = page.part(rows=slice(10))
    comments = [row for row, start in enumerate(top.column(0)) if start.startswith("#") and top.filled[row] > 1]
    cells_by_row = [{cell.removeprefix("#").upper() for cell in top.row(row) if cell} for row in comments]
    if not any(cells <= _TYPES for cells in cells_by_row) or comments[-1] + 2 >= len(page):
        return None
    table = table_at(page, comments[-1] + 1)
    table.format, table.samples_in, table.sample_ids = "cBioPortal clinical file", "rows", ("SAMPLE_ID", "PATIENT_ID")
    shown = page.part(columns=table.body.columns).row(comments[0])
    for display_name, name in zip(shown, table.names, strict=True):
        if display_name not in table.names:
            table.aliases[display_name] = table.aliases[display_name.removeprefix("#")] = name
    return table
