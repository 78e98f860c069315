"""The files of a report's folder, which a study and a validation write in the same way."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd

from arise_jax.report.figures.drawing import FORMATS, Picture
from arise_jax.support.errors import import_extra
from arise_jax.support.writing import to_tsv, written_atomically

PAGE = "report.html"
_FINDINGS = "findings.tsv"
_DIGITS = 6
# These hold the user's own numbers, which must still match the user's files.
_GIVEN_COLUMNS = {"sample", "patient", "batch", "site", "class", "time", "value"}
# A spreadsheet's cell holds 32,767 characters, and a longer text spills into the next row.
_LONGEST_LIST = 32_000


def file_names(tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    """The files of a report with those tables and figures."""
    pictures = [f"{name}.{ending}" for name in figures for ending in FORMATS]
    return [PAGE, *(f"{name}.tsv" for name in tables), _FINDINGS, *pictures]


def require_report_extras() -> None:
    import_extra("matplotlib", "study")
    import_extra("jinja2", "study")


def write_report(folder: Path, page: str, pictures: Mapping[str, Picture], result: Any, tables: Sequence[str]) -> None:
    """`tables` are attributes of the result. One that it lacks gets no file."""
    files = {PAGE: page.encode(), _FINDINGS: _findings_text(result.findings).encode()}
    for name, picture in pictures.items():
        files |= {f"{name}.{ending}": getattr(picture, ending) for ending in FORMATS}
    for name in tables:
        table = getattr(result, name)
        if table is not None and table.shape != (0, 0):
            files[f"{name}.tsv"] = to_tsv(_rounded(table.reset_index(allow_duplicates=True))).encode()
    write_all(folder, files)


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with written_atomically(folder / name) as file:
            file.write(content)


def _findings_text(findings: pd.DataFrame) -> str:
    return to_tsv(findings.assign(samples=findings["samples"].map(_joined), features=findings["features"].map(_joined)))


def _joined(names: Sequence[object]) -> str:
    texts = list(map(str, names))
    ends = list(accumulate(len(text) + len(", ") for text in texts))
    n_shown = bisect_right(ends, _LONGEST_LIST)
    rest = f" and {len(texts) - n_shown} more" if n_shown < len(texts) else ""
    return ", ".join(texts[:n_shown]) + rest


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    rounded = table.copy()
    for place, (name, column) in enumerate(table.items()):
        if column.dtype.kind == "f" and name not in _GIVEN_COLUMNS:
            rounded.isetitem(place, column.map(_few_digits))
    return rounded


def _few_digits(value: float) -> float:
    if math.isfinite(value) and abs(value) >= 10**_DIGITS:
        return float(round(value))
    return float(f"{value:z.{_DIGITS}g}")
