"""Tables of taxa and their functions: QIIME, MetaPhlAn and HUMAnN."""

import re

import numpy as np

from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.matrix import Flag
from arise_jax.support.messages import InputError, option

_TAXON = re.compile(r"([a-z]|D_\d+)__.*|.*;.*|unassigned", re.IGNORECASE)
_RANKS = {
    "kingdom": "k",
    "phylum": "p",
    "class": "c",
    "order": "o",
    "family": "f",
    "genus": "g",
    "species": "s",
    "strain": "t",
}
_LINEAGE = re.compile(r"[kd]__[^|]*(\|[a-z]__[^|]*)*")
_STRATUM = re.compile(r".+\|(g__.+|s__.+|unclassified)")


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
        table.format, table.samples_in, table.feature_ids = "MetaPhlAn table", "columns", ("clade_name",)
    elif table.names[0].startswith("#") and letters(table.names[0]).startswith(("pathway", "genefamily")):
        table.format, table.samples_in = "HUMAnN table", "columns"


def nested_rows(names: list[str], rank: str | None) -> list[Flag]:
    """Flag the rows that count reads again. Only names decide, as such tables are often converted or turned over."""
    is_nested = any("|" in name for name in names)
    is_lineage = are(_LINEAGE, names) if is_nested else np.zeros(len(names), bool)
    if rank is not None and not is_lineage.any():
        raise InputError(f"{option('rank')} is for taxa named as by MetaPhlAn, such as 'k__Bacteria|p__Firmicutes'.")
    if not is_nested:
        return []
    totals = set(names)
    has_total = np.array([name.rpartition("|")[0] in totals for name in names], bool)
    strata = Flag(are(_STRATUM, names) & has_total & ~is_lineage, "row", " of one species' share in a function")
    if rank is None and not (is_lineage & has_total).any():
        return [strata]
    return [strata, _other_ranks(names, is_lineage, rank)]


def _other_ranks(names: list[str], is_lineage: np.ndarray, rank: str | None) -> Flag:
    """The usual rank is the species, or the finest above it that the table has."""
    initials = np.array([name.rpartition("|")[2][:1].replace("d", "k") for name in names])
    present = [name for name, initial in _RANKS.items() if initial in initials[is_lineage]]
    chosen = rank.lower() if rank else [name for name in present if name != "strain"][-1]
    if chosen not in present:
        raise InputError(f"{option('rank')} must be one of the table's ranks: {', '.join(present)}.")
    reason = f" of other ranks than {chosen} ({option('rank')} chooses one)"
    is_unassigned = np.isin(names, ["UNKNOWN", "UNCLASSIFIED"])
    return Flag(is_unassigned | (is_lineage & (initials != _RANKS[chosen])), "row", reason, overridable=False)
