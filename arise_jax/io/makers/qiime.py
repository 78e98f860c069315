"""QIIME's tables as text: the classic OTU table, and the bar plot's export, which has the metadata after the taxa."""

import re

import numpy as np

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are, letters

_TAXON = re.compile(r"([a-z]|D_\d+)__.*|.*;.*|unassigned", re.IGNORECASE)


def describe(table: Table, _: Request) -> bool:
    if any(name.startswith("#") and letters(name) in ("otuid", "featureid") for name in table.names):
        table.format, table.samples_in, table.feature_ids = "QIIME feature table", "columns", ("OTU ID", "Feature ID")
        return True
    if "index" not in (table.names[0].lower(), table.names[-1].lower()):
        return False
    is_taxon = are(_TAXON, table.names)
    taxa = np.flatnonzero(is_taxon)
    has_ranks = any("__" in table.names[column] for column in taxa) or is_taxon.mean() > 0.5
    if not has_ranks or not is_taxon[taxa[0] : taxa[-1]].all() or not (is_taxon[1] or is_taxon[-2]):
        return False
    table.format, table.samples_in, table.sample_ids = "QIIME 2 bar plot table", "rows", ("index",)
    table.measured = is_taxon
    return True
