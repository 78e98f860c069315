"""Writing files that are either whole or absent, whenever the writer is killed; and result tables as text."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd

PARTIAL = ".partial"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def draft_name(name: str) -> str:
    """A hidden name that nothing else has, for a file or folder that is still being written."""
    return f".{name}.{uuid.uuid4().hex}{PARTIAL}"


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Make a failure to write name this path. The system names none for a full disk, and otherwise the draft."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def written_atomically(path: Path, draft: Path | None = None) -> Iterator[BinaryIO]:
    """The block writes to a draft beside `path`, which takes that name once it is whole."""
    draft = draft or path.with_name(draft_name(path.name))
    with errors_naming(path):
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def to_tsv(table: pd.DataFrame) -> str:
    """Tab-separated text with a header. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    # The writer quotes a cell for the characters of its own line ending, so that must have both.
    text = table.map(_as_text).rename(columns=_as_text).to_csv(sep="\t", index=False, lineterminator="\r\n")
    pieces = text.split('"')
    outside_quotes = slice(None, None, 2)
    pieces[outside_quotes] = [piece.replace("\r\n", "\n") for piece in pieces[outside_quotes]]
    return '"'.join(pieces)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
