"""Subread's featureCounts. Its columns of positions and lengths are left out by the general rules."""

from arise_jax.io.layout import Table
from arise_jax.io.request import Request


def describe(table: Table, _: Request) -> bool:
    if table.names[0] != "Geneid" and not table.has("Geneid", "Chr", "Start", "End"):
        return False
    table.format, table.samples_in, table.feature_ids = "featureCounts table", "columns", ("Geneid",)
    return True
