"""MS-DIAL's alignment results. Rows above the header give each sample's class, type, injection order and batch."""

import re
from pathlib import Path

import numpy as np

from arise_jax.io.grid import Grid
from arise_jax.io.header import table_at
from arise_jax.io.layout import Table, rows_starting
from arise_jax.io.vocabulary import are, letters

# In the row of batches, these head the columns that summarise a class.
_SUMMARY = re.compile(r"average|stdev", re.IGNORECASE)


def cut_out(page: Grid, _: Path) -> Table | None:
    header = rows_starting(page).get("alignmentid")
    if header is None:
        return None
    table = table_at(page, header)
    top = page.part(rows=slice(header), columns=table.body.columns).text().tolist()
    classes = next((cells for cells in top if "class" in map(letters, cells)), None)
    if classes is None:
        return None
    divide = [letters(cell) for cell in classes].index("class")
    table.above = {cells[divide]: cells for cells in top if cells[divide]}
    is_summary = np.any([are(_SUMMARY, cells) for cells in table.above.values()], axis=0)
    table.measured = table.after(divide) & ~is_summary
    table.format, table.samples_in, table.feature_ids = "MS-DIAL alignment", "columns", ("Metabolite name",)
    types = next((cells for name, cells in table.above.items() if letters(name) == "filetype"), table.names)
    table.controls = {name for name, kind in zip(table.names, types, strict=True) if kind.lower() in ("qc", "blank")}
    return table
