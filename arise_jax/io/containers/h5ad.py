"""AnnData."""

from pathlib import Path
from typing import Any

from arise_jax.io import limits
from arise_jax.io.assay import Assay
from arise_jax.io.containers.typed import assay_of
from arise_jax.io.request import Request
from arise_jax.support.errors import InputError, blamed_on_input, import_extra, option
from arise_jax.support.wording import some


def read_h5ad(path: Path, request: Request) -> Assay:
    anndata, h5py = import_extra("anndata", "formats"), import_extra("h5py", "formats")
    path.stat()
    if not h5py.is_hdf5(path):
        raise InputError(f"{path.name} cannot be read as AnnData: it is not an HDF5 file.")
    with h5py.File(path) as file:
        if "obs" not in file or "var" not in file:
            raise InputError(f"{path.name} cannot be read as AnnData: it lacks obs or var.")
        layers = list(file.get("layers", []))
        # Some releases of anndata write an element of the type "null" for a missing X.
        has_x = "X" in file and file["X"].attrs.get("encoding-type") != "null"
        asked = request.measure
        if request.guesses is not None and layers and not has_x and not asked:
            asked = request.guesses["measure"] = layers[0]
        layer = _chosen_layer(path, has_x, layers, asked)
        with blamed_on_input(f"{path.name} cannot be read as AnnData: "):
            samples, features, matrix = _parts(anndata, file, path, layer)
    assay = assay_of(matrix, samples, features, "AnnData", request)
    if layers:
        read = "X" if layer is None else f"the layer {layer!r}"
        assay.notes.append(f"Read {read}. {option('measure')} chooses among the layers {some(layers)}.")
    return assay


def _parts(anndata: Any, file: Any, path: Path, layer: str | None) -> tuple[Any, Any, Any]:
    if "encoding-type" not in file.attrs and layer is None:
        # Only the reader of whole files knows the layouts from before anndata 0.8.
        stored = anndata.read_h5ad(path, backed="r")
        try:
            limits.check_size(path, n_cells=stored.n_obs * stored.n_vars)
            return stored.obs, stored.var, stored.X[:]
        finally:
            stored.file.close()
    samples, features = anndata.io.read_elem(file["obs"]), anndata.io.read_elem(file["var"])
    limits.check_size(path, n_cells=len(samples) * len(features))
    return samples, features, anndata.io.read_elem(file["X"] if layer is None else file["layers"][layer])


def _chosen_layer(path: Path, has_x: bool, layers: list[str], asked: str | None) -> str | None:
    """None stands for X."""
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
