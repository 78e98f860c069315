"""Tables of taxa and their functions: QIIME, MetaPhlAn, HUMAnN, Kraken and Bracken."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arise_jax.data.lineages import LINEAGE, ranks_of
from arise_jax.io.cells.grid import Grid, block
from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.makers.headers import table_with
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.matrix import Flag, SampleMatrix
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, counted, option, some

KRAKEN, BRACKEN, METAPHLAN = "Kraken report", "Bracken table", "MetaPhlAn table"
LINEAGES = "folder of profiles of taxa"
PROFILES = {KRAKEN, BRACKEN, METAPHLAN, LINEAGES, "HUMAnN table", "BIOM table"} | {
    f"QIIME {kind} table" for kind in ("feature", "2 feature", "2 bar plot")
}
"""The formats that list only what was found, so that a feature which they lack is 0."""
RANK_COLUMNS = ("taxonomy_lvl", "lvl_type")

_TAXON = re.compile(r"([a-z]|D_\d+)__.*|.*;.*|unassigned", re.IGNORECASE)
_RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
# By a lineage's prefix, by SILVA's, and by Kraken's code.
_RANK_OF = {
    **dict(zip("dkpcofgst", _RANKS, strict=True)),
    **{f"D_{depth}": rank for depth, rank in enumerate(_RANKS[1:-1])},
    **dict(zip([*"DKPCOFGS", "S1"], _RANKS, strict=True)),
    "sk": "domain",
}
_KRAKEN_CODE = re.compile(r"[URDKPCOFGS]\d*|-")
_KRAKEN_MINIMIZERS = ("minimizers", "distinct_minimizers")
_MOST_KRAKEN_COLUMNS = 10
_UNASSIGNED = re.compile(r"unknown|unclassified", re.IGNORECASE)
_NO_TAXON = re.compile(r"unknown|unclassified|unassigned|unmapped|unintegrated|ungrouped", re.IGNORECASE)
_STRATUM = re.compile(r".+\|(g__.+|s__.+|unclassified)")
# Fewer parents are the taxa of reads that could be classified no further, and these count nothing again.
_LEAST_WITH_PARENT = 0.9


def qiime(table: Table, _: ReadSettings) -> None:
    """QIIME's tables as text: the classic OTU table, and the bar plot's export, with the metadata after the taxa."""
    if any(name.startswith("#") and letters(name) in ("otuid", "featureid") for name in table.names):
        table.format, table.samples_in, table.feature_ids = "QIIME feature table", "columns", ("OTU ID", "Feature ID")
        return
    if "index" not in (table.names[0].lower(), table.names[-1].lower()):
        return
    is_taxon = are(_TAXON, table.names)
    taxa = np.flatnonzero(is_taxon)
    has_ranks = any("__" in table.names[column] for column in taxa) or is_taxon.mean() > 0.5
    if not has_ranks or not is_taxon[taxa[0] : taxa[-1]].all() or not (is_taxon[1] or is_taxon[-2]):
        return
    table.format, table.samples_in, table.sample_ids = "QIIME 2 bar plot table", "rows", ("index",)
    table.measured = is_taxon


def biobakery(table: Table, _: ReadSettings) -> None:
    """MetaPhlAn and HUMAnN. Each counts the same reads at several levels, and joins the levels of a name with a bar."""
    if table.has("clade_name"):
        table.format, table.samples_in, table.feature_ids = METAPHLAN, "columns", ("clade_name",)
    elif table.names[0].startswith("#") and letters(table.names[0]).startswith(("pathway", "genefamily")):
        table.format, table.samples_in = "HUMAnN table", "columns"


def combined(table: Table, settings: ReadSettings) -> None:
    """The tables that join Bracken's outputs or Kraken's reports, with two columns for each sample."""
    if table.has("name", "taxonomy_id", "taxonomy_lvl"):
        format, endings = BRACKEN, ["num", "frac"]
    elif table.has("name", "taxid", "lvl_type"):
        format, endings = KRAKEN, ["all", "lvl"]
    else:
        return
    table.format, table.samples_in, table.feature_ids = format, "columns", ("name",)
    table.feature_key = "taxonomy_id" if format == BRACKEN else "taxid"
    # The user's choice is made by the general rules, among all the samples' columns.
    is_chosen = settings.measure or settings.columns
    endings = endings if is_chosen else endings[:1]
    measured = are(re.compile(rf"(?!(tot|taxonomy).(all|lvl)$).+[_ .]({'|'.join(endings)})", re.I), table.names)
    if measured.any():
        table.measured = measured
    if measured.any() and not is_chosen:
        table.notes.append(f"Read the columns that end in '_{endings[0]}'. {option('measure')} chooses the others.")
    kept, note = of_one_rank(table.cells_of("name"), table.cells_of(*RANK_COLUMNS), settings)
    table.body, table.notes = table.body.part(rows=kept), [*table.notes, *note]


def kraken_report(page: Grid, _: Path) -> Table | None:
    """One sample's report from Kraken, or from Bracken in Kraken's style. It has no header."""
    if len(page.columns) > _MOST_KRAKEN_COLUMNS:
        return None
    page = page.part(rows=page.filled >= 5)
    page = page.part(columns=~page.empty_columns())
    top = page.top(20)
    if len(page.columns) not in (6, 8) or not are(_KRAKEN_CODE, top.column(-3)).all():
        return None
    if top.text_columns()[[0, 1, 2, -2]].any():
        return None
    minimizers = _KRAKEN_MINIMIZERS if len(page.columns) == 8 else ()
    names = ["percent", "clade_reads", "direct_reads", *minimizers, "taxonomy_lvl", "taxonomy_id", "name"]
    return Table(names, page, KRAKEN, feature_ids=("name",), feature_key="taxonomy_id", measures=("clade_reads",))


def bracken_output(page: Grid, _: Path) -> Table | None:
    """One sample's estimates from Bracken, which are all of one rank."""
    table = table_with(page, "name", "taxonomy_id", "new_est_reads")
    if table is not None:
        table.format, table.measures = BRACKEN, ("new_est_reads",)
        table.feature_ids, table.feature_key = ("name",), "taxonomy_id"
    return table


def metaphlan_profile(page: Grid, _: Path) -> Table | None:
    """One sample's profile. Its header is the last of the comments, and a row may lack its last cell."""
    table = table_with(page, "clade_name", "relative_abundance")
    if table is not None:
        table.format, table.measures, table.may_be_ragged = METAPHLAN, ("relative_abundance",), True
        table.feature_ids = ("clade_name",)
    return table


def with_empty_profiles_missing(matrix: SampleMatrix, settings: ReadSettings) -> SampleMatrix:
    """A sample in which nothing was found has failed. Its zeros do not say that it lacks each taxon."""
    # A table that was cut down to a model's features does not show what else was found.
    if matrix.format not in PROFILES or (settings.features and settings.wanted(matrix.features).all()):
        return matrix
    is_found = np.nan_to_num(block(matrix.stored, matrix.rows, matrix.columns)) != 0
    is_empty = ~is_found[:, ~are(_NO_TAXON, matrix.features)].any(axis=1)
    if not is_empty.any():
        return matrix
    names = tuple(matrix.index[is_empty])
    found = f"Sample {some(names)} has no counts at all, or only unclassified ones."
    response = "Its values count as missing, so a model gives it no call. If its library failed, leave it out."
    matrix.notes.append(Finding(Code.NO_COUNTS, Action.MENDED, found, response, names))
    if Code.NO_COUNTS not in settings.accept:
        matrix.stored[matrix.rows[is_empty]] = np.nan
    return matrix


def rank_named(code: str) -> str:
    return _RANK_OF.get(code, code)


def of_one_rank(names: Sequence[str], codes: Sequence[str], settings: ReadSettings) -> tuple[np.ndarray, list[str]]:
    """Which taxa to read by Kraken's codes of their ranks, and a note. A model's taxa show their own rank."""
    ranks = np.array([_RANK_OF.get(code, "") for code in codes], object)
    of_model = [rank for rank in ranks[settings.wanted(names)] if rank]
    asked = settings.rank or max(sorted(set(of_model)), key=of_model.count, default=None)
    chosen = _chosen_rank(ranks, asked)
    n_others = int((ranks != chosen).sum())
    return ranks == chosen, [f"Left out {counted(n_others, 'row')}{_of_other_ranks(chosen)}."] if n_others else []


def nested_rows(names: list[str], rank: str | None, format: str = "") -> list[Flag]:
    """Flag the rows that count reads again. Only names decide, as such tables are often converted or turned over."""
    if format in (KRAKEN, BRACKEN):
        return []  # their readers have kept one rank
    is_lineage = are(LINEAGE, names) if any("__" in name for name in names) else np.zeros(len(names), bool)
    if rank is not None and not is_lineage.any():
        raise InputError(f"{option('rank')} is for taxa named by their lineage, such as 'k__Bacteria|p__Firmicutes'.")
    flags = _other_ranks(names, is_lineage, rank) if is_lineage.any() else []
    if not any("|" in name for name in names):
        return flags
    totals = set(names)
    has_total = np.array([name.rpartition("|")[0] in totals for name in names], bool)
    return [Flag(are(_STRATUM, names) & has_total & ~is_lineage, "row", " of one species' share in a function"), *flags]


def _other_ranks(names: list[str], is_lineage: np.ndarray, asked: str | None) -> list[Flag]:
    lineages = [ranks_of(names[row]) for row in np.flatnonzero(is_lineage)]
    listed = set(lineages)
    has_parent = [lineage[:-1] in listed for lineage in lineages if len(lineage) > 1]
    # MetaPhlAn's style always lists a clade's total. QIIME's, with semicolons, seldom does.
    is_qiime_style = any(";" in name for name in names)
    is_nested = any(has_parent)
    if is_nested and is_qiime_style:
        is_nested = sum(has_parent) >= _LEAST_WITH_PARENT * len(has_parent) and len(listed) == len(lineages)
    if asked is None and not is_nested:
        return []
    ranks = np.full(len(names), "", object)
    ranks[is_lineage] = [_RANK_OF.get(lineage[-1].partition("__")[0], "") for lineage in lineages]
    if is_qiime_style and not is_nested:
        own = _chosen_rank(ranks, None)
        if str(asked).lower() != own:
            raise InputError(
                f"The table has no totals for each {asked}: its taxa go down to the {own}, and count each read once. "
                f"Leave out {option('rank')}, or add them up first, as `qiime taxa collapse` does."
            )
        return []
    chosen = _chosen_rank(ranks, asked)
    marked = are(_UNASSIGNED, names) | (is_lineage & (ranks != chosen))
    return [Flag(marked, "row", _of_other_ranks(chosen), overridable=False)]


def _chosen_rank(ranks: np.ndarray, asked: str | None) -> str:
    """The usual rank is the species, or the finest above it that the table has."""
    present = [rank for rank in _RANKS if rank in ranks]
    if not present:
        raise InputError(
            "No taxon has a rank such as genus or species, so there are no counts to study or to make a call from. "
            "Check that the reads were classified."
        )
    chosen = asked.lower() if asked else ([rank for rank in present if rank != "strain"] or present)[-1]
    # Bacteria are a kingdom to MetaPhlAn, and a domain to GTDB.
    if chosen not in present and chosen in _RANKS[:2] and present[0] in _RANKS[:2]:
        return present[0]
    if chosen not in present:
        raise InputError(f"{option('rank')} must be one of the table's ranks: {', '.join(present)}.")
    return chosen


def _of_other_ranks(chosen: str) -> str:
    return f" of other ranks than {chosen} ({option('rank')} chooses one)"
