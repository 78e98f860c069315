"""DIA-NN's main report, which has a row for each precursor in each run, and its matrices."""

import re

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are

_MEASURES = ("PG.MaxLFQ", "PG.Normalised", "PG.Quantity")
_ANNOTATION = re.compile(
    r"protein.(group|ids|names)|genes|first.protein.description|n.(proteotypic.)?sequences|proteotypic"
    r"|(stripped|modified).sequence|precursor.(charge|id)",
    re.IGNORECASE,
)


def describe(table: Table, _: Request) -> bool:
    if not table.has("Protein.Group"):
        return False
    if table.find("Run", "File.Name") is not None and table.find("Precursor.Id", *_MEASURES) is not None:
        table.format, table.samples_in = "DIA-NN report", "long"
        table.sample_ids, table.feature_ids = ("Run", "File.Name"), ("Protein.Group",)
        table.feature_key = "Protein.Group"
        table.measures = _MEASURES
        # The report has 0 where a matrix has a gap.
        table.missing = ("0",)
        return True
    if not table.has("Protein.Names", "Genes"):
        return False
    table.format, table.samples_in = "DIA-NN matrix", "columns"
    table.feature_ids = ("Precursor.Id", "Protein.Group")
    table.measured = ~are(_ANNOTATION, table.names)
    return True
