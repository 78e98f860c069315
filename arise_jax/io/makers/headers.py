"""Finding the header of one sample's file by the columns that its maker documents."""

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import letters
from arise_jax.io.tables.layout import Table

_MOST_TITLES, _MOST_COLUMNS = 12, 20


def table_with(page: Grid, *names: str) -> Table | None:
    """The table under the first of the top rows that has all these names. It may be empty, as for a blank sample."""
    wanted = set(map(letters, names))
    for row, cells in enumerate(page.top(_MOST_TITLES).text().tolist() if len(page.columns) <= _MOST_COLUMNS else []):
        if wanted <= set(map(letters, cells)):
            body = page.part(rows=slice(row + 1, None))
            named = [column for column, cell in enumerate(cells) if cell]
            return Table([cells[column] for column in named], body.part(body.filled > 1, named))
    return None
