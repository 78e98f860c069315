"""Files that store a matrix with tables of its samples and features: AnnData, and BIOM, also in QIIME 2's artifacts."""

import io
import json
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from arise_jax.io.cells.grid import blank_codes, cell_text
from arise_jax.io.cells.text import check_archive, check_size, decode, read_bytes
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.features import UNNAMED, column_named, identifiers_among
from arise_jax.io.tables.matrix import SampleMatrix, text_frame
from arise_jax.support.messages import InputError, blamed_on_input, import_extra, option, some

_HDF5_SIGNATURE = b"\x89HDF"


def read_h5ad(path: Path, settings: ReadSettings) -> SampleMatrix:
    anndata, h5py = import_extra("anndata", "formats"), import_extra("h5py", "formats")
    path.stat()  # so that a file that is not there is reported as such
    if not h5py.is_hdf5(path):
        raise InputError(f"{path.name} cannot be read as AnnData: it is not an HDF5 file.")
    with h5py.File(path) as file:
        if "obs" not in file or "var" not in file:
            raise InputError(f"{path.name} cannot be read as AnnData: it lacks obs or var.")
        layers = list(file.get("layers", []))
        # Some releases of anndata write an element of the type "null" for a missing X.
        has_x = "X" in file and file["X"].attrs.get("encoding-type") != "null"
        asked = settings.measure
        if settings.guesses is not None and layers and not has_x and not asked:
            asked = settings.guesses["measure"] = layers[0]
        layer = _chosen_layer(path, has_x, layers, asked)
        with blamed_on_input(f"{path.name} cannot be read as AnnData: "):
            samples, features, stored = _parts(anndata, file, path, layer)
    matrix = _annotated_matrix(stored, samples, features, "AnnData", settings)
    if layers:
        read = "X" if layer is None else f"the layer {layer!r}"
        matrix.notes.append(f"Read {read}. {option('measure')} chooses among the layers {some(layers)}.")
    return matrix


def _parts(anndata: Any, file: Any, path: Path, layer: str | None) -> tuple[Any, Any, Any]:
    if "encoding-type" not in file.attrs and layer is None:
        # Only the reader of whole files knows the layouts from before anndata 0.8.
        stored = anndata.read_h5ad(path, backed="r")
        try:
            check_size(path, n_cells=stored.n_obs * stored.n_vars)
            return stored.obs, stored.var, stored.X[:]
        finally:
            stored.file.close()
    samples, features = anndata.io.read_elem(file["obs"]), anndata.io.read_elem(file["var"])
    check_size(path, n_cells=len(samples) * len(features))
    return samples, features, anndata.io.read_elem(file["X"] if layer is None else file["layers"][layer])


def _chosen_layer(path: Path, has_x: bool, layers: list[str], asked: str | None) -> str | None:
    """The name of the layer to read, or None for the matrix X."""
    if asked in layers:
        return asked
    if has_x and asked in (None, "X"):
        return None
    lack = f"no layer {asked!r}" if asked else "no matrix X"
    if not layers:
        raise InputError(f"{path.name} has {lack}, and no layers.")
    raise InputError(
        f"{path.name} has {lack}. Choose among its layers {some(layers, 10)}, as with {option('measure', layers[0])}."
    )


def read_biom(path: Path, settings: ReadSettings) -> SampleMatrix:
    return _biom_matrix(read_bytes(path), path, "BIOM table", settings)


def read_qza(path: Path, settings: ReadSettings) -> SampleMatrix:
    """An artifact is a zip file of one folder, whose folder `data` holds the content."""
    try:
        check_archive(path)
        with zipfile.ZipFile(path) as archive:
            members = [PurePosixPath(name) for name in archive.namelist()]
            tables = [one for one in members if one.parts[1:2] == ("data",) and one.suffix == ".biom"]
            if len(tables) != 1:
                raise InputError(f"{path.name} holds no feature table. Pass an artifact of the type FeatureTable.")
            raw = archive.read(str(tables[0]))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path.name} cannot be read as a QIIME 2 artifact: {error}.") from error
    return _biom_matrix(raw, path, "QIIME 2 feature table", settings)


def _biom_matrix(raw: bytes, path: Path, format: str, settings: ReadSettings) -> SampleMatrix:
    biom = import_extra("biom", "formats")
    try:
        table = _biom_table(biom, raw, path)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, OSError, biom.exception.BiomException) as error:
        raise InputError(
            f"{path.name} cannot be read as BIOM ({type(error).__name__}: {error}). If it is text, name it .tsv."
        ) from error
    samples, features = _described(table, "sample"), _described(table, "observation")
    return _annotated_matrix(table.matrix_data.T, samples, features, format, settings)


def _biom_table(biom: Any, raw: bytes, path: Path) -> Any:
    if raw.startswith(_HDF5_SIGNATURE):
        with import_extra("h5py", "formats").File(io.BytesIO(raw)) as file:
            check_size(path, n_cells=len(file["observation/ids"]) * len(file["sample/ids"]))
            check_size(path, n_cells=len(file["observation/matrix/data"]))
            return biom.Table.from_hdf5(file)
    content = json.loads(decode(raw, path))
    check_size(path, n_cells=len(content["rows"]) * len(content["columns"]))
    return biom.Table.from_json(content)


def _described(table: Any, axis: str) -> pd.DataFrame:
    """What the table says of each sample or feature. A lineage is stored as a list, and becomes one cell."""
    ids = table.ids(axis).tolist()
    records = [dict(own or {}) for own in table.metadata(axis=axis) or [None] * len(ids)]
    frame = pd.DataFrame(records, ids, dtype=object)
    return frame.map(lambda cell: "; ".join(map(str, cell)) if isinstance(cell, list | tuple) else cell_text(cell))


def _annotated_matrix(
    stored: Any, samples: pd.DataFrame, features: pd.DataFrame, format: str, settings: ReadSettings
) -> SampleMatrix:
    """`stored` has a row for each sample. The frames describe its rows and columns, and have their IDs as index."""
    values = np.asarray(stored.toarray() if sparse.issparse(stored) else stored, np.float64)
    blank_codes(values, settings.missing)
    written = np.vectorize(cell_text, otypes=[object])(samples.to_numpy(object))
    annotations = text_frame(written, [cell_text(name) for name in samples.columns])
    ids = [cell_text(name) for name in samples.index]
    if settings.sheet is None and settings.id in annotations:
        ids = annotations[settings.id].tolist()
    places = [f"row {row + 1}" for row in range(len(ids))]
    names = _feature_names(features, settings)
    matrix = SampleMatrix.of(values, names, ids, annotations, places, format, other_names=list(annotations))
    described = [("index", features.index), *features.select_dtypes(exclude=["float", "bool"]).items()]
    matrix.identifiers = identifiers_among({str(name): list(map(cell_text, cells)) for name, cells in described})
    return matrix


def _feature_names(features: pd.DataFrame, settings: ReadSettings) -> list[str]:
    ids = [cell_text(name) or UNNAMED for name in features.index]

    def names_in(column: int) -> list[str]:
        return [cell_text(cell) or own for cell, own in zip(features.iloc[:, column], ids, strict=True)]

    if settings.feature_id is not None:
        return names_in(column_named(features.columns.tolist(), settings.feature_id, "feature_id"))
    # A model's features may have been named from any column.
    offered = map(names_in, range(features.shape[1])) if settings.features else []
    return max([ids, *offered], key=lambda names: settings.wanted(names).sum())
