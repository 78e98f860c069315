"""Writing result tables."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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
