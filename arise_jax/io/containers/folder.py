"""A folder with a file of counts for each sample, or with a folder for each, as Salmon and kallisto write."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.numbers import is_number
from arise_jax.io.cells.text import check_size
from arise_jax.io.containers.delimited import read_delimited
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.features import column_named, with_repeats_numbered
from arise_jax.io.tables.layout import Table, find_table, require_whole_rows
from arise_jax.io.tables.matrix import SampleMatrix, left_out, text_frame
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, blamed_on_input, counted, option, some

_TEXT_FILE = re.compile(r".*\.(txt|tsv|csv|tab|sf|counts?|htseq|results|out)(\.gz)?|[^.]+(\.gz)?", re.IGNORECASE)
# Salmon, kallisto and RSEM each document one column as their estimate of the counts.
_COUNTS = ("NumReads", "est_counts", "expected_count")
# STAR writes no header.
_STAR_COLUMNS = ["gene", "unstranded", "forward", "reverse"]


class _Sample(NamedTuple):
    values: pd.Series
    measure: str
    doubts: list[Finding]


def read_folder(folder: Path, settings: ReadSettings) -> SampleMatrix:
    files, others = _sample_files(folder, settings)
    samples: dict[Path, _Sample] = {}
    for path in files:
        table = _table_of(path, settings)
        if table is None:
            others.append(path)
            continue
        samples[path] = _sample(table, path, settings)
        check_size(folder, n_cells=len(files) * len(samples[path].values))
    if len(samples) < 2:
        raise InputError(f"The folder {folder.name} must hold a text file of counts for each sample.")
    frame = _merged(samples, folder)
    places = [str(path.relative_to(folder)) for path in samples]
    annotations = text_frame(np.array(places, object)[:, None], ["file"])
    features = frame.index.get_level_values(0).tolist()
    values = frame.to_numpy(np.float64, copy=True).T
    matrix = SampleMatrix.of(values, features, _sample_names(list(samples)), annotations, places, "folder of samples")
    matrix.notes.append(f"Read {counted(len(samples), 'file')}, one for each sample.")
    measures = {sample.measure for sample in samples.values()}
    if len(measures) == 1 and any(measures):
        matrix.notes.append(f"Read the column {measures.pop()!r} of each. {option('measure')} chooses another.")
    matrix.notes += [doubt for sample in samples.values() for doubt in sample.doubts][:1]
    matrix.notes += left_out((str(path.relative_to(folder)) for path in others), "other file", shown=5)
    if any(len(sample.values) < len(frame) for sample in samples.values()):
        found = "The files list different features. Where a file lacks one, its value is missing."
        matrix.notes.append(Finding(Code.UNEVEN_FILES, Action.DOUBTED, found))
    return matrix


def _sample_files(folder: Path, settings: ReadSettings) -> tuple[list[Path], list[Path]]:
    """The most numerous files of one kind, and the rest. In the samples' own folders, a kind has one name."""
    sheet = settings.sheet.path.resolve() if settings.sheet and settings.sheet.path else None
    found = [path for path in sorted([*folder.glob("*"), *folder.glob("*/*")]) if path.is_file()]
    visible = [path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)]
    kinds = defaultdict(list)
    for path in visible:
        if _TEXT_FILE.fullmatch(path.name) and path.resolve() != sheet:
            kinds[_kind(path, visible, folder)].append(path)
    files = max(kinds.values(), key=lambda paths: (len(paths), _holds_counts(paths[0], settings)), default=[])
    return files, [path for path in visible if path not in files and path.resolve() != sheet]


def _kind(path: Path, files: list[Path], folder: Path) -> tuple[bool, str]:
    """The longest ending that the file shares with others, such as ReadsPerGene.out.tab."""
    name = path.name.removesuffix(".gz")
    endings = [name, *(name[dot.start() :] for dot in re.finditer(r"\.|(?<=[_\d])(ReadsPerGene|SJ|Log)", name))]
    names = [other.name.removesuffix(".gz") for other in files]
    shared = (ending for ending in endings if sum(other.endswith(ending) for other in names) > max(1, len(names) / 8))
    return path.parent == folder, next(shared, "")


def _holds_counts(path: Path, settings: ReadSettings) -> bool:
    try:
        table = _table_of(path, settings)
    except InputError:
        return False
    return table is not None and len(set(table.body.column(0))) > len(table.body) / 2


def _table_of(path: Path, settings: ReadSettings) -> Table | None:
    """None for a file that is no table of numbers, such as a README."""
    page = read_delimited(path, settings)
    if not len(page):
        raise InputError(f"{path.name} is empty. Remove it from the folder, or write it again.")
    rows = page.part(rows=page.filled > 1)
    numbers, _ = rows.top(20).kinds()
    if not numbers[:, 1:].any():
        return None
    table = find_table(page, path)
    if is_number(table.names[-1]):
        # What was taken for the header is the first feature.
        header = page.lines[page.lines < table.body.lines[0]].max()
        body = page.part(rows=(page.lines >= header) & (page.lines <= table.body.lines[-1]), columns=table.body.columns)
        is_star = len(table.names) == len(_STAR_COLUMNS) and table.names[0] == "N_unmapped"
        names = _STAR_COLUMNS if is_star else [f"column {number + 1}" for number in range(len(table.names))]
        table = Table(names, body)
    with blamed_on_input(f"{path.name}: "):
        require_whole_rows(table)
    return table


def _sample(table: Table, path: Path, settings: ReadSettings) -> _Sample:
    naming = 0 if settings.feature_id is None else column_named(table.names, settings.feature_id, "feature_id")
    column, is_choice = _measure_column(table, path, settings)
    numbers = table.body.part(columns=[column]).numbers(settings.decimal, settings.missing)
    if len(numbers.words):
        row, word = numbers.words.iloc[0][["row", "text"]]
        raise InputError(
            f"{path.name} must hold numbers, but has {word!r} on {table.body.place(row)}. "
            f"Correct it, or read it as missing with {option('missing', word)}."
        )
    ids = table.body.column(0)
    names = [name or own for name, own in zip(table.body.column(naming), ids, strict=True)]
    index = pd.MultiIndex.from_arrays([names, with_repeats_numbered(ids, [])])
    return _Sample(pd.Series(numbers.values[:, 0], index), table.names[column] if is_choice else "", numbers.doubts)


def _measure_column(table: Table, path: Path, settings: ReadSettings) -> tuple[int, bool]:
    """The column of values, and whether there were others to choose."""
    if settings.measure is not None:
        return column_named(table.names, settings.measure, "measure"), True
    numbers, words = table.body.top(200).kinds(settings.missing)
    is_numeric = (numbers.sum(axis=0) > words.sum(axis=0)) & table.after(0)
    offered = np.flatnonzero(is_numeric & ~vocabulary.are(vocabulary.ANNOTATION, table.names))
    documented = table.find(*_COUNTS)
    if documented is not None:
        return documented, True
    if len(offered) != 1:
        names = [table.names[column] for column in offered] or table.names
        raise InputError(
            f"{path.name} has several measures: {some(names, 10)}. Choose one, as with {option('measure', names[0])}."
        )
    return int(offered[0]), False


def _merged(samples: dict[Path, _Sample], folder: Path) -> pd.DataFrame:
    """A column for each sample. Features go by name, not by position."""
    (first_path, first), *others = samples.items()
    for path, sample in others:
        listed = sample.values.index
        if not listed.equals(first.values.index) and not listed.isin(first.values.index).any():
            raise InputError(
                f"{path.name} and {first_path.name} have no feature in common. "
                f"Keep only the samples' files in the folder {folder.name}."
            )
    return pd.concat([sample.values for sample in samples.values()], axis=1, sort=False)


def _sample_names(files: list[Path]) -> list[str]:
    """The samples' folders if the files all have one name; and otherwise the names without their common ending."""
    names = [path.name.removesuffix(".gz") for path in files]
    if len(set(names)) == 1:
        return [path.parent.name for path in files]
    ending = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    dot = re.search(r"\.|_?ReadsPerGene", ending)
    return [name.removesuffix(ending[dot.start() :] if dot else "") for name in names]
