"""From a file's bytes to text. A file that would fill the memory is refused at once."""

import codecs
import gzip
import io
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
_BYTES_AT_ONCE, _BYTES_RECODED = 2**22, 2**16


def check_size(path: Path, *, n_bytes: int = 0, n_cells: int = 0, advice: str = "") -> None:
    if n_bytes > MOST_BYTES or n_cells > MOST_CELLS:
        raise InputError(
            f"{path.name} is past the limit of {MOST_BYTES / 2**30:g} GiB of text or {MOST_CELLS:,} cells. "
            f"Filter its features first, or pass the matrix to the Python library.{advice}"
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
    check_size(path, n_bytes=path.stat().st_size)
    whole = io.BytesIO()
    with unpacked(path) as file:
        while whole.write(file.read(_BYTES_AT_ONCE)):
            check_size(path, n_bytes=whole.tell())
    return whole.getvalue()


class _Recoded(io.RawIOBase):
    """Text as the bytes of another encoding."""

    def __init__(self, text: io.TextIOWrapper, encoding: str) -> None:
        self._text, self._encoding, self._pending = text, encoding, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or self._text.read(len(buffer)).encode(self._encoding)
        raw, self._pending = self._pending[: len(buffer)], self._pending[len(buffer) :]
        buffer[: len(raw)] = raw
        return len(raw)


@contextmanager
def in_lines(file: Any, path: Path) -> Iterator[Any]:
    """The open file, as bytes that can be cut after any line feed.

    In UTF-16 that byte can be half of another character, and Excel for the Mac may end its lines without one.
    """
    start = file.peek(_BYTES_RECODED)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        given, wanted = "utf-16", "utf-8"
    elif b"\r" in start and b"\n" not in start:
        given = wanted = "latin-1"  # which leaves every other byte as it is
    else:
        yield file
        return
    try:
        with io.TextIOWrapper(file, given) as text:
            yield io.BufferedReader(_Recoded(text, wanted), _BYTES_RECODED)
    except UnicodeError as error:
        raise _not_text(path) from error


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
        raise _not_text(path)
    return composed(text)


def _not_text(path: Path) -> InputError:
    return InputError(f"{path.name} is not text, and its name does not end as a format that we read. Save it as CSV.")
