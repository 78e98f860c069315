"""The files of a report's folder, which a study and a validation write in the same way."""

import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from arise_jax.compute.atomic import PARTIAL, written_atomically
from arise_jax.errors import InputError
from arise_jax.extras import import_extra
from arise_jax.io.tables import to_tsv
from arise_jax.report.figures.drawing import FORMATS, Picture

_PAGE = "report.html"
_DIGITS = 6
# These hold the user's own numbers, which must still match the user's files.
_GIVEN_COLUMNS = {"sample", "patient", "batch", "site", "class", "time", "value"}


def file_names(tables: Sequence[str], figures: Sequence[str], others: Sequence[str] = ()) -> list[str]:
    """The page is the last to arrive and the first to leave, so that a folder which has one is whole."""
    pictures = [f"{name}.{ending}" for name in figures for ending in FORMATS]
    return [*(f"{name}.tsv" for name in tables), *pictures, *others, _PAGE]


def check_writable(folder: Path, names: Sequence[str]) -> None:
    """Whatever could stop the writing is tried before the long work."""
    import_extra("matplotlib", "study")
    import_extra("jinja2", "study")
    for name in names:
        if (folder / name).is_dir():
            raise InputError(f"{folder / name} is a folder, where a file must be written. Move it away.")


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """The block fills an empty folder. Its files then replace all of those names in `folder`, or none does."""
    with tempfile.TemporaryDirectory(PARTIAL, ".", folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        yield new
        with ExitStack() as undo:
            for name in reversed(names):
                _move(folder / name, old / name, undo)
            for name in names:
                _move(new / name, folder / name, undo)
            undo.pop_all()


def write_report(folder: Path, page: str, pictures: Mapping[str, Picture], result: Any, tables: Sequence[str]) -> None:
    """`tables` are attributes of the result. One that it lacks gets no file."""
    files = {_PAGE: page.encode()}
    for name, picture in pictures.items():
        files |= {f"{name}.{ending}": getattr(picture, ending) for ending in FORMATS}
    for name in tables:
        table = getattr(result, name)
        if table is not None and table.shape != (0, 0):
            files[f"{name}.tsv"] = to_tsv(_rounded(table.reset_index(allow_duplicates=True))).encode()
    for name, content in files.items():
        with written_atomically(folder / name) as file:
            file.write(content)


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


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    if source.exists():
        source.rename(target)
        undo.callback(target.rename, source)
