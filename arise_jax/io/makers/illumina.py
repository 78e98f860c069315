"""Illumina's GenomeStudio reports, with several columns for each sample of a methylation or expression array."""

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import letters

_MEASURES = ("AVG_Beta", "AVG_Signal")


def describe(table: Table, _: Request) -> bool:
    names = "\n".join(map(letters, table.names[:1000]))
    if not any(names.count(letters(measure)) > 1 for measure in _MEASURES):
        return False
    table.format, table.samples_in, table.measures = "GenomeStudio report", "columns", _MEASURES
    table.feature_ids = ("ID_REF", "PROBE_ID", "TargetID")
    return True
