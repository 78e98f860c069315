"""Files that each hold one sample, and the matrix that they make together."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from arise_jax.data.lineages import LINEAGE
from arise_jax.io.cells import vocabulary
from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.limits import ways_with_word
from arise_jax.io.cells.numbers import is_word
from arise_jax.io.cells.text import check_size
from arise_jax.io.makers import expression, microbiome, repositories
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.features import column_named
from arise_jax.io.tables.layout import Table, find_table, require_whole_rows
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.support.findings import Action, Code, Finding, Note
from arise_jax.support.messages import InputError, blamed_on_input, option, some

# Each gives the table of its maker's file, or None for another's. Of a sample's files, the earlier kind is read.
MAKERS = (
    repositories.gdc_counts,
    expression.rcc,
    microbiome.bracken_output,
    microbiome.metaphlan_profile,
    microbiome.kraken_report,
)
PLAIN = "table"
# Salmon, kallisto and RSEM each document one column as their estimate of the counts.
_COUNTS = ("NumReads", "est_counts", "expected_count")
# STAR writes no header.
_STAR_COLUMNS = ["gene", "unstranded", "forward", "reverse"]
# Two poor samples may well have no taxon in common.
_FEWEST_SURE_TO_OVERLAP = 20


class Sample(NamedTuple):
    path: Path
    part: str
    """What tells it from the other samples of its file, if there are any."""
    format: str
    features: pd.DataFrame
    """Each value's `id`, `name` and `kind`, which is a taxon's rank or a probe's class."""
    values: np.ndarray
    id_column: str
    measure: str
    """The column of the values, if there were others to choose."""
    about: dict[str, str]
    doubts: list[Finding]


def makers_table(page: Grid, path: Path) -> Table | None:
    tables = (maker(page, path) for maker in MAKERS if len(page))
    return next((table for table in tables if table is not None), None)


def table_of(page: Grid, path: Path) -> Table | None:
    """None for a file that is no table of numbers, such as a README."""
    table = makers_table(page, path) or _plain_table(page, path)
    if table is not None and len(table.body):
        with blamed_on_input(f"{path.name}: "):
            require_whole_rows(table)
    return table


def _plain_table(page: Grid, path: Path) -> Table | None:
    rows = page.part(rows=page.filled > 1)
    numbers, _ = rows.top(20).kinds()
    if not numbers[:, 1:].any():
        return None
    table = find_table(page, path)
    if not table.names[-1] or is_word(table.names[-1]):
        return table
    # What was taken for the header is the first feature.
    header = page.lines[page.lines < table.body.lines[0]].max()
    body = page.part(rows=(page.lines >= header) & (page.lines <= table.body.lines[-1]), columns=table.body.columns)
    is_star = len(table.names) == len(_STAR_COLUMNS) and table.names[0] == "N_unmapped"
    return Table(_STAR_COLUMNS if is_star else [f"column {number + 1}" for number in range(len(table.names))], body)


def samples_in(table: Table, path: Path, settings: ReadSettings) -> Iterator[Sample]:
    """The file's sample; or the eight of a NanoString PlexSet."""
    column, is_choice = _measure_column(table, path, settings)
    numbers = table.body.part(columns=[column]).numbers(settings.decimal, settings.missing)
    if len(numbers.words):
        row, word = numbers.words.iloc[0][["row", "text"]]
        raise InputError(
            f"{path.name} must hold numbers, but has {word!r} on {table.body.place(row)}. {ways_with_word(word)}."
        )
    key = _key_column(table)
    ids = table.body.column(key)
    names = [name or own for name, own in zip(table.body.column(_naming_column(table, settings)), ids, strict=True)]
    kinds, parts = table.cells_of(*microbiome.RANK_COLUMNS, *expression.CLASS_COLUMNS), np.zeros(len(ids), int)
    if table.format == expression.RCC:
        parts, kinds = expression.plexset_samples(kinds)
        ids, names = list(map(expression.probe_name, ids)), list(map(expression.probe_name, names))
    features = pd.DataFrame({"id": ids, "name": names, "kind": kinds}, dtype=object)
    about = {name: cells[0] for name, cells in table.above.items()} if table.format == expression.RCC else {}
    described = table.names[key], table.names[column] if is_choice else "", about, numbers.doubts
    for part in np.unique(parts[parts > 0]).tolist() or [0]:
        rows = np.isin(parts, [0, part])
        own = features[rows].reset_index(drop=True)
        yield Sample(path, f"_S{part}" if part else "", table.format, own, numbers.values[rows, 0], *described)


def _key_column(table: Table) -> int:
    """The column by which the files' rows are matched."""
    documented = [table.feature_key] if isinstance(table.feature_key, str) else table.feature_ids
    return table.find(*documented) or 0


def _naming_column(table: Table, settings: ReadSettings) -> int:
    if settings.feature_id is not None:
        return column_named(table.names, settings.feature_id, "feature_id")
    usual = table.find(*table.feature_ids) or 0
    if not settings.features:
        return usual
    # A model's features may have been named from any column.
    others = [*np.flatnonzero(table.body.top(200).text_columns()).tolist(), _key_column(table)]
    return max([usual, *others], key=lambda column: settings.wanted(table.body.column(column)).sum())


def _measure_column(table: Table, path: Path, settings: ReadSettings) -> tuple[int, bool]:
    """The column of values, and whether there were others to choose."""
    if settings.measure is not None:
        return column_named(table.names, settings.measure, "measure"), True
    documented = table.find(*table.measures, *_COUNTS)
    if documented is not None:
        return documented, table.format not in (expression.RCC, microbiome.METAPHLAN)
    numbers, words = table.body.top(200).kinds(settings.missing)
    is_numeric = (numbers.sum(axis=0) > words.sum(axis=0)) & table.after(0)
    offered = np.flatnonzero(is_numeric & ~vocabulary.are(vocabulary.ANNOTATION, table.names))
    if len(offered) != 1:
        names = [table.names[column] for column in offered] or table.names
        raise InputError(
            f"{path.name} has several measures: {some(names, 10)}. Choose one, as with {option('measure', names[0])}."
        )
    return int(offered[0]), False


def merged(
    samples: Sequence[Sample], ids: list[str], annotations: pd.DataFrame, settings: ReadSettings
) -> SampleMatrix:
    """The samples' values side by side. Features go by their IDs, and not by position."""
    first = samples[0]
    _require_one_level(samples)
    features, columns = _all_features(samples)
    check_size(first.path.parent, n_cells=len(samples) * len(features))
    values, is_listed = np.full((len(samples), len(features)), np.nan), np.zeros((len(samples), len(features)), bool)
    for row, (sample, own) in enumerate(zip(samples, columns, strict=True)):
        values[row, own], is_listed[row, own] = sample.values, True
    # One file's finding stands for those of its kind.
    notes: list[Note] = [*{(one.code, one.action): one for sample in samples[::-1] for one in sample.doubts}.values()]
    if {sample.measure for sample in samples} == {first.measure} != {""}:
        notes.append(f"Read the column {first.measure!r} of each. {option('measure')} chooses another.")

    has_lineages = vocabulary.are(LINEAGE, features["name"]).mean() > 0.5 if len(features) else False
    is_profile = has_lineages or first.format in {*microbiome.PROFILES, repositories.GDC_ISOFORMS}
    _require_overlap(samples, is_listed, _FEWEST_SURE_TO_OVERLAP if is_profile else 1)
    if first.format in (microbiome.KRAKEN, microbiome.BRACKEN):
        kept, note = microbiome.of_one_rank(features["name"].tolist(), features["kind"].tolist(), settings)
        features, values, is_listed, notes = features[kept], values[:, kept], is_listed[:, kept], notes + note
    if not is_listed.all():
        notes.append(_fill_unlisted(values, is_listed, is_profile, settings))

    format = first.format
    if format == PLAIN:
        format = microbiome.LINEAGES if has_lineages else "folder of samples"
    matrix = SampleMatrix.of(values, features["name"].tolist(), ids, annotations, annotations["file"].tolist(), format)
    matrix.notes, matrix.identifiers = notes, {first.id_column: features["id"].tolist()}
    # A model's taxon may be among those that are not read, in another lineage.
    matrix.other_names = list(matrix.features) if has_lineages and settings.features else []
    matrix.flags = [expression.control_probes(features["kind"].tolist())]
    return matrix


def _all_features(samples: Sequence[Sample]) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Every feature of any sample, and where each sample's features are among them."""
    first = samples[0]
    if all(sample.features is first.features or sample.features.equals(first.features) for sample in samples):
        return first.features, [np.arange(len(first.features))] * len(samples)
    for sample in samples:
        ids = sample.features["id"]
        if not ids.is_unique:
            raise InputError(
                f"{sample.path.name} lists {some(ids[ids.duplicated()].unique(), 3)} more than once, and the files "
                "differ in their rows, so it is not known which belong together. Give each row an ID of its own."
            )
    features = pd.concat([sample.features for sample in samples]).drop_duplicates("id", ignore_index=True)
    index = pd.Index(features["id"])
    columns = [index.get_indexer(sample.features["id"]) for sample in samples]
    for sample, own in zip(samples, columns, strict=True):
        if (features["name"].to_numpy()[own] != sample.features["name"].to_numpy()).sum() > len(own) / 2:
            raise InputError(
                f"Most IDs of {sample.path.name} have other names in the other files. Use one database for all samples."
            )
    return features, columns


def _require_overlap(samples: Sequence[Sample], is_listed: np.ndarray, fewest: int) -> None:
    """A file with at least the `fewest` features must share one with another."""
    is_alone = ~is_listed[:, is_listed.sum(axis=0) > 1].any(axis=1) & (is_listed.sum(axis=1) >= fewest)
    if is_alone.any() and len(samples) > 1:
        path = samples[int(is_alone.argmax())].path
        raise InputError(
            f"{path.name} and the other files have no feature in common. Keep only the samples' files in the folder."
        )


def _require_one_level(samples: Sequence[Sample]) -> None:
    """Bracken estimates one rank at a time, so a file of genera says nothing of the species."""
    with_taxa = (sample for sample in samples if sample.format == microbiome.BRACKEN and len(sample.features))
    levels = {microbiome.rank_named(sample.features["kind"].iloc[0]): sample.path.name for sample in with_taxa}
    if len(levels) > 1:
        held = "; ".join(f"{name} is at {rank} level" for rank, name in levels.items())
        raise InputError(f"The files hold different ranks: {held}. Keep the files of one rank in the folder.")


def _fill_unlisted(values: np.ndarray, is_listed: np.ndarray, is_profile: bool, settings: ReadSettings) -> Note:
    """Set the values of the features that a file does not list, and say so."""
    if is_profile or Code.ABSENT_AS_ZERO in settings.accept:
        values[~is_listed] = 0
        return "Each file lists only what was found in its sample. Whatever it lacks is 0."
    found = "The files list different features. Where a file lacks one, its value is missing."
    ways = f"If a file leaves out whatever has no reads, give {option('accept', Code.ABSENT_AS_ZERO.value)}."
    return Finding(Code.UNEVEN_FILES, Action.DOUBTED, found, ways)
