"""Sizes past which a file is refused at once, before it can fill the memory."""

import zipfile
from pathlib import Path

from arise_jax.support.errors import InputError

MOST_BYTES = 2**31
MOST_CELLS = 250_000_000
# Numbers that are converted as they are read take less memory than their text, so such a file may be longer.
STREAMED_FACTOR = 4


def check_size(path: Path, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MOST_BYTES or n_cells > MOST_CELLS:
        raise InputError(
            f"{path.name} is past the limit of {MOST_BYTES / 2**30:g} GiB of text or {MOST_CELLS:,} cells. "
            "Filter its features first, or pass the matrix to the Python library."
        )


def check_archive(path: Path) -> None:
    """Count what a zip file unpacks to. Python unpacks no more than a member declares."""
    check_size(path, n_bytes=path.stat().st_size)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
