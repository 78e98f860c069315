"""Spectronaut's reports. A prefix gives each column's level: R. a run, PG. a protein group, PEP. and EG. a peptide."""

import re

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are

_OF_A_FEATURE = re.compile(r"(PG|PEP|EG|FG|F)\..*", re.IGNORECASE)
_PROTEINS = ("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes")


def describe(table: Table, _: Request) -> bool:
    if table.find(*_PROTEINS) is None:
        return False
    table.missing = ("Filtered",)
    table.measures = ("PG.Quantity", "PG.MS2Quantity")
    if table.find("R.FileName", "R.Label") is not None:
        table.format, table.samples_in = "Spectronaut long report", "long"
        table.sample_ids, table.feature_ids = ("R.FileName", "R.Label"), _PROTEINS
        return True
    table.format, table.samples_in = "Spectronaut pivot report", "columns"
    table.feature_ids = ("EG.PrecursorId", "PEP.GroupingKey", "PEP.StrippedSequence", *_PROTEINS)
    table.measured = ~are(_OF_A_FEATURE, table.names)
    return True
