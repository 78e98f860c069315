"""BIOM tables, as JSON or HDF5, alone or inside one of QIIME 2's artifacts."""

import io
import json
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from arise_jax.io import limits
from arise_jax.io.assay import Assay
from arise_jax.io.containers.typed import assay_of
from arise_jax.io.request import Request
from arise_jax.io.text import decode, read_bytes
from arise_jax.support.errors import InputError, import_extra

_HDF5_SIGNATURE = b"\x89HDF"


def read_biom(path: Path, request: Request) -> Assay:
    return _assay(read_bytes(path), path, "BIOM table", request)


def read_qza(path: Path, request: Request) -> Assay:
    """An artifact is a zip file of one folder, whose folder `data` holds the content."""
    try:
        limits.check_archive(path)
        with zipfile.ZipFile(path) as archive:
            members = [PurePosixPath(name) for name in archive.namelist()]
            tables = [one for one in members if one.parts[1:2] == ("data",) and one.suffix == ".biom"]
            if len(tables) != 1:
                raise InputError(f"{path.name} holds no feature table. Pass an artifact of the type FeatureTable.")
            raw = archive.read(str(tables[0]))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path.name} cannot be read as a QIIME 2 artifact: {error}.") from error
    return _assay(raw, path, "QIIME 2 feature table", request)


def _assay(raw: bytes, path: Path, format: str, request: Request) -> Assay:
    biom = import_extra("biom", "formats")
    try:
        table = _from_hdf5(biom, raw, path) if raw.startswith(_HDF5_SIGNATURE) else _from_json(biom, raw, path)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, OSError, biom.exception.BiomException) as error:
        raise InputError(
            f"{path.name} cannot be read as BIOM ({type(error).__name__}: {error}). If it is text, name it .tsv."
        ) from error
    return assay_of(table.matrix_data.T, _described(table, "sample"), _described(table, "observation"), format, request)


def _from_hdf5(biom: Any, raw: bytes, path: Path) -> Any:
    with import_extra("h5py", "formats").File(io.BytesIO(raw)) as file:
        limits.check_size(path, n_cells=len(file["observation/ids"]) * len(file["sample/ids"]))
        limits.check_size(path, n_cells=len(file["observation/matrix/data"]))
        return biom.Table.from_hdf5(file)


def _from_json(biom: Any, raw: bytes, path: Path) -> Any:
    content = json.loads(decode(raw, path))
    limits.check_size(path, n_cells=len(content["rows"]) * len(content["columns"]))
    return biom.Table.from_json(content)


def _described(table: Any, axis: str) -> pd.DataFrame:
    """A lineage is stored as a list, and becomes one cell."""
    ids = table.ids(axis).tolist()
    records = [
        {
            key: "; ".join(map(str, cell)) if isinstance(cell, list | tuple) else cell
            for key, cell in (own or {}).items()
        }
        for own in table.metadata(axis=axis) or [None] * len(ids)
    ]
    return pd.DataFrame(records, ids, dtype=object)
