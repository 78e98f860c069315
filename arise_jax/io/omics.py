"""Formats that fix their own layout: GEO series matrices, GCT, CLS and AnnData."""

from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.data.values import dense
from arise_jax.errors import InputError, blamed_on_input, option
from arise_jax.extras import import_extra
from arise_jax.io.assay import Assay, ReadOptions, matching
from arise_jax.io.containers import cell_text
from arise_jax.io.grid import Grid, grid_of_rows, read_text, split_rows
from arise_jax.io.limits import check_size
from arise_jax.wording import some


def is_geo(path: Path) -> bool:
    return read_text(path, start_only=True).lstrip().startswith(("!Series_", "!Sample_"))


def read_geo(path: Path) -> tuple[Grid, pd.DataFrame]:
    """The table, with samples as columns, and the samples' descriptions and characteristics."""
    rows = list(split_rows(read_text(path), "\t"))
    table = [row for row in rows if not row[1][0].startswith("!")]
    if len(table) < 2:
        raise InputError(
            f"{path.name} has an empty table, as is usual for a sequencing series. Download the counts from the "
            f"series' supplementary files and pass those as the matrix, with this file as {option('samples')}."
        )
    if not any(cells[0] == "!series_matrix_table_end" for _, cells in rows):
        raise InputError(f"{path.name} stops before the end of its table. Download it again.")
    return grid_of_rows(table, path, "\t"), geo_samples(path)


def geo_samples(path: Path) -> pd.DataFrame:
    fields: dict[str, dict[int, str]] = {}
    for _, (key, *cells) in split_rows(read_text(path), "\t"):
        if key == "!series_matrix_table_begin":
            break
        for sample, cell in enumerate(cells if key.startswith("!Sample_") else []):
            # A characteristic names itself in every cell, and its row may differ from sample to sample.
            name, colon, value = cell.partition(":")
            if not (key.startswith("!Sample_characteristics") and colon):
                name, value = key.removeprefix("!Sample_"), cell
            fields.setdefault(name.strip(), {}).setdefault(sample, value.strip())
    return pd.DataFrame(fields, dtype=object).sort_index().fillna("")


def read_gct(path: Path) -> tuple[Grid, pd.DataFrame]:
    """As `read_geo`, for versions 1.2 and 1.3."""
    rows = list(split_rows(read_text(path), "\t"))
    sizes = [cell for cell in rows[1][1] if cell] if len(rows) > 3 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)) or rows[0][1][0] not in ("#1.2", "#1.3"):
        raise InputError(f"{path.name} is not GCT: it must start with #1.2 or #1.3, and then a line of sizes.")
    n_features, n_samples, n_columns, n_rows = [*map(int, sizes), 1, 0][:4]
    header, described, body = rows[2], rows[3 : 3 + n_rows], rows[3 + n_rows :]
    if (found := (len(body), sum(map(bool, header[1][1 + n_columns :])))) != (n_features, n_samples):
        raise InputError(
            f"Line 2 of {path.name} promises {n_features} features and {n_samples} samples, but there are {found[0]} "
            f"and {found[1]}. If the file is whole, correct that line."
        )
    fields = {cells[0]: pd.Series(cells[1 + n_columns :][:n_samples], dtype=object) for _, cells in described}
    table = [(line, [cells[0], *cells[1 + n_columns :]]) for line, cells in (header, *body)]
    return grid_of_rows(table, path, "\t"), pd.DataFrame(fields, range(n_samples)).fillna("")


def read_cls(path: Path) -> list[str]:
    lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
    if len(lines) < 3 or not lines[0][0].isdecimal() or not lines[1][0].startswith("#"):
        raise InputError(f"{path.name} is not a CLS file of classes: sizes, then # and the names, then the labels.")
    names, labels = " ".join(lines[1]).removeprefix("#").split(), [label for line in lines[2:] for label in line]
    if len(labels) != int(lines[0][0]):
        raise InputError(f"Line 1 of {path.name} promises {lines[0][0]} labels, but there are {len(labels)}.")
    codes = list(dict.fromkeys(labels))
    if set(codes) <= set(names):
        return labels
    # GSEA reads codes by their first appearance, and GenePattern by their value.
    if len(codes) != len(names) or (all(map(str.isdecimal, codes)) and codes != sorted(codes, key=int)):
        raise InputError(
            f"It is unclear which of {some(names)} the labels {some(codes)} in {path.name} stand for. "
            "Write the names instead."
        )
    return [names[codes.index(label)] for label in labels]


def read_h5ad(path: Path, options: ReadOptions) -> Assay:
    anndata = import_extra("anndata", "formats")
    path.stat()
    with blamed_on_input(f"{path.name} cannot be read as AnnData: "):
        stored = anndata.read_h5ad(path, backed="r")
    try:
        check_size(path, n_cells=stored.n_obs * stored.n_vars)
        names = stored.var_names.tolist()
        kept = ~matching(names, options.drop, "drop") & (
            matching(names, options.columns, "columns") | (not options.columns)
        )
        values, annotations = (
            dense(stored.X[:])[:, kept],
            stored.obs.astype(object).map(cell_text).reset_index(drop=True),
        )
        places = [f"row {row + 1}" for row in range(stored.n_obs)]
        return Assay(values, np.array(names, object)[kept].tolist(), stored.obs_names.tolist(), annotations, places)
    finally:
        stored.file.close()
