"""The five data sets of the ARISE paper, from the public repositories of their R packages."""

import hashlib
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from arise_jax.support.messages import InputError, import_extra, option, some


class _Source(NamedTuple):
    """`blob` is git's hash of the file, which the repository lists for that commit."""

    commit: str
    file: str
    blob: str
    matrix: str | None = "x"
    label: str = "y"


_MICROARRAYS = "ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16"
_ORDINALGMIFS = "cran/ordinalgmifs/1fa1471b12fac4bb375a00d959205db4b1646931"
_WHITENING = "cran/whitening/2bbfc878da95d06b8e2d6d3e963cf314d260e66a"
_SOURCES = {
    "hccframe": _Source(_ORDINALGMIFS, "hccframe.rda", "620ab4a7af138aa8ec88a9cdad01df1d0e6d86a6", None, "group"),
    "nutrimouse": _Source(_WHITENING, "nutrimouse.rda", "a4a19896eb171cfc39893f7b35ff99be01e3b96f", "gene", "diet"),
    "yeoh": _Source(_MICROARRAYS, "yeoh.RData", "608f3bd95822b7165803f17b19f65ec421f5e979"),
    "su": _Source(_MICROARRAYS, "su.RData", "cc8e2cd8b6532f7ef3ea2c4f7b5ad07574ddb3a3"),
    "burczynski": _Source(_MICROARRAYS, "burczynski.RData", "3e9ccec5bb5ad1a7105956e996f643114b368bf4"),
}


def load_paper_set(
    name: str,
    *,
    folder: str | Path | None = None,
    cache: str | Path | None = None,
    base_url: str = "https://raw.githubusercontent.com",
) -> tuple[pd.DataFrame, pd.Series]:
    """X and y of "hccframe", "nutrimouse", "yeoh", "su" or "burczynski". Needs the extra 'data'.

    The file's hash is checked at every call.

    Parameters
    ----------
    name : str
        The data set.
    folder : str or Path, optional
        Read the R file from here, and download nothing.
    cache : str or Path, optional
        Where downloads are kept; by default `arise-jax-data` in the user's cache folder.
    base_url : str, default "https://raw.githubusercontent.com"
        A mirror that serves OWNER/REPOSITORY/COMMIT/data/FILE.
    """
    if name not in _SOURCES:
        raise InputError(f"The paper has no data set {name!r}. Choose from {some(_SOURCES)}.")
    source, rdata = _SOURCES[name], import_extra("rdata", "data")
    url = f"{base_url.rstrip('/')}/{source.commit}/data/"
    if folder is None:
        file = _download(source, url, Path(cache or user_cache_path("arise-jax-data")))
    elif not _is_intact(file := Path(folder) / source.file, source):
        raise InputError(f"{file} is absent, or is not the published file. Get it from {url}{source.file}")
    [content] = rdata.read_rda(file).values()
    X = content.drop(columns=source.label) if source.matrix is None else _frame(content[source.matrix])
    X = X.astype(np.float64).rename(columns=str, index=str)
    return X, pd.Series(list(map(str, content[source.label])), X.index, name=source.label)


def _frame(matrix: Any) -> pd.DataFrame:
    """rdata gives a matrix with names as an xarray, and one without as a NumPy array."""
    if isinstance(matrix, np.ndarray):
        return pd.DataFrame(matrix).add_prefix("x")
    return matrix if isinstance(matrix, pd.DataFrame) else matrix.to_pandas().rename_axis(index=None, columns=None)


def _is_intact(file: Path, source: _Source) -> bool:
    content = file.read_bytes() if file.is_file() else b""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() == source.blob


def _download(source: _Source, url: str, cache: Path) -> Path:
    if _is_intact(file := cache / source.file, source):
        return file
    if file.exists():
        # It may be the user's own file of that name.
        file.rename(file.with_stem(f"{file.stem}-set-aside-{uuid.uuid4().hex[:8]}"))
    try:
        # pooch knows no git hashes, so the check is ours.
        import_extra("pooch", "data").create(cache, url, registry={source.file: None}).fetch(source.file)
    except OSError as error:
        raise OSError(
            f"Could not download {url}{source.file} ({error}). Fetch it elsewhere, and name its folder with "
            f"{option('folder')}."
        ) from error
    if not _is_intact(file, source):
        file.unlink()
        raise InputError(f"{url}{source.file} did not deliver the published file: its hash differs. It was not kept.")
    return file
