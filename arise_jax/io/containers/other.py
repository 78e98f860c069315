"""Files that are no table. Each gets one message that says so, and what to give instead."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arise_jax.io.cells.numbers import is_number
from arise_jax.io.cells.text import decode, kind_of, unpacked
from arise_jax.support.messages import InputError

_BYTES_STUDIED, _LINES_STUDIED = 2**20, 200
_LEAST_REGULAR, _LEAST_REGULAR_WITH_NUMBERS = 0.75, 0.4
_WANTED = "Give a table with a number for each feature of each sample, as CSV, TSV or a workbook."
# These can have such regular lines that they would pass for a table. Each is known by how it starts.
_STARTS = {
    "a PDF": rb"%PDF-",
    "XML or HTML": rb"<(\?xml|!doctype|html|table)",
    "JSON": rb'\{\s*"|\[\s*[\[{"]',
    "a file of sequences": rb">.*\n[A-Z*-]+\r?\n|@.*\n[ACGTN.]+\r?\n\+|@(HD|SQ)\t",
    "a file of variant calls": rb"##fileformat=VCF",
    "a MatrixMarket file, which lacks the names of its rows and columns": rb"%%MatrixMarket",
    "an instrument's raw file": rb"\[CEL\]|BEGIN IONS|FCS\d\.\d  ",
}
_FROM_R = "In R, save the matrix with write.csv(), and give that file."
_ADVICE_BY_ENDING = {
    ".mtx": "Read it with its features and barcodes, in Scanpy or Seurat. Sum any single cells for each sample, and "
    "export that table as CSV or .h5ad.",
    **dict.fromkeys([".rds", ".rdata", ".rda"], _FROM_R),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".bz2", ".xz"], "Unpack it, and give the table or folder in it."),
}


def refuse_other_kinds(path: Path) -> None:
    start = _start_of(path)
    for kind, pattern in _STARTS.items():
        if re.match(rb"(\xef\xbb\xbf)?\s*(" + pattern + rb")", start, re.IGNORECASE):
            raise _no_table(path, f"it is {kind}")


@contextmanager
def as_a_table(path: Path) -> Iterator[None]:
    """Around the search for a table in text. If that fails and the file is none, the error says that instead."""
    try:
        yield
    except InputError as error:
        reason = _why_no_table(_start_of(path), path)
        if reason is None:
            raise
        raise _no_table(path, reason) from error


def _start_of(path: Path) -> bytes:
    if not path.is_file():  # a pipe can be read only once
        return b""
    with unpacked(path) as file:
        return bytes(file.read(_BYTES_STUDIED))


def _no_table(path: Path, reason: str) -> InputError:
    return InputError(f"{path.name} is not a table: {reason}. {_ADVICE_BY_ENDING.get(kind_of(path), _WANTED)}")


def _why_no_table(start: bytes, path: Path) -> str | None:
    """A table is text in which one separator cuts most lines into the same number of cells."""
    is_cut_short = len(start) == _BYTES_STUDIED
    try:
        # In UTF-8, the last character may have been cut in two.
        text = decode(start[: start.rfind(b"\n") + 1] if is_cut_short and b"\0" not in start else start, path)
    except InputError:
        return "it is not text, and its name does not end as a format that we read"
    lines = [line for line in text.splitlines() if line.strip() and line[0] not in "#!"][:_LINES_STUDIED]
    if len(lines) < 2 or any(_are_regular(lines, separator) for separator in "\t;,| "):
        return None
    return "its lines do not divide into the same columns"


def _are_regular(lines: list[str], separator: str) -> bool:
    """Numbers speak for a table that has faults. Spaces and bars occur in prose, so there only numbers count."""
    unquoted = (re.sub(r'"[^"]*"', lambda found: found[0][1:-1].replace(separator, ""), line) for line in lines)
    rows = [line.split(separator.strip(" ") or None) for line in unquoted]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    share = max(widths.values(), default=0) / len(rows)
    cells = [cell.strip() for row in rows for cell in row[:100]]
    if sum(map(is_number, cells)) >= len(cells) / 4:
        return share >= _LEAST_REGULAR_WITH_NUMBERS
    return share >= _LEAST_REGULAR and separator not in " |"
