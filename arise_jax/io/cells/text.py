"""From a file's bytes to text. A file that would fill the memory is refused at once."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

from arise_jax.io.cells.vocabulary import composed
from arise_jax.support.messages import InputError

MOST_BYTES = 2**31
MOST_CELLS = 250_000_000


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


def kind_of(path: Path) -> str:
    """The ending of the file's name, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    """The file, open for reading its bytes, through gzip if its name says so."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is not a whole gzip file: {error}.") from error


def read_bytes(path: Path) -> bytes:
    with unpacked(path) as file:
        return with_the_rest(b"", file, path)


def with_the_rest(start: bytes, file: Any, path: Path) -> bytes:
    """What has been read of the open file, and all that follows it."""
    check_size(path, n_bytes=path.stat().st_size)
    whole: bytes = start + file.read(MOST_BYTES + 1)
    check_size(path, n_bytes=len(whole))
    return whole


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def decode(raw: bytes, path: Path) -> str:
    # Tables of symbols look like noise to the library's test for prose, so that test is off, and its ranking unused.
    readings = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=np.inf, preemptive_behaviour=False
    )
    reading = min(readings, key=lambda one: one.could_be_from_charset == ["cp1252"], default="\0")
    text = str(reading)
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text, and its name does not end as a format that we read. Save it as CSV."
        )
    return composed(text)
