"""SomaScan's ADAT. After ^TABLE_BEGIN come rows that describe the reagents, a row of headings, and the samples.

One column divides the samples' descriptions from their values, and names the rows that describe the reagents.
"""

from pathlib import Path

import numpy as np

from arise_jax.io.assay import Flag
from arise_jax.io.grid import Grid
from arise_jax.io.layout import Table
from arise_jax.support.errors import InputError

_MOST_HEADER_LINES = 2000


def cut_out(page: Grid, path: Path) -> Table | None:
    if "^HEADER" not in map(str.upper, page.part(rows=slice(5)).column(0)):
        return None
    starts = [start.upper() for start in page.part(rows=slice(_MOST_HEADER_LINES)).column(0)]
    first = starts.index("^TABLE_BEGIN") + 1 if "^TABLE_BEGIN" in starts else len(starts)
    headings = next((row for row in range(first, len(starts)) if starts[row]), first)
    if headings == first or headings + 1 >= len(page):
        raise InputError(f"{path.name} is not a whole ADAT file: its table is lacking. Export it again.")
    page = page.part(columns=~page.part(rows=slice(first, None)).empty_columns())
    divide = int(page.part(rows=[first]).is_empty()[0].argmin())
    described = page.part(rows=slice(first, headings)).text().tolist()
    above = {cells[divide]: [""] * (divide + 1) + cells[divide + 1 :] for cells in described}
    by_lower_name = {name.lower(): cells for name, cells in above.items()}
    reagents = by_lower_name.get("seqid", described[0])
    names = [*page.row(headings)[: divide + 1], *reagents[divide + 1 :]]

    table = Table(names, page.part(rows=slice(headings + 1, None)), "SomaScan ADAT", above=above, samples_in="rows")
    table.measured, table.sample_ids = table.after(divide), ("SampleId",)
    kinds = np.char.lower(by_lower_name.get("type", [""] * len(names)))
    table.flags = [Flag(~np.isin(kinds, ["protein", ""]), "control or withdrawn reagent")]
    table.mark_controls("SampleType", ordinary="Sample")
    return table
