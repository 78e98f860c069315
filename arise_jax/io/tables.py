"""Writing result tables."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_tsv(table: pd.DataFrame) -> str:
    """Tab-separated text with a header. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return table.map(_as_text).rename(columns=_as_text).to_csv(sep="\t", index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
