"""NanoString's nCounter counts, in which each probe has a code class."""

import re

from arise_jax.io.assay import Flag
from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are

# Housekeeping probes are real genes, and stay.
_CONTROL = re.compile(r"positive\d?|negative|ligation|spike.?in|binding|purification", re.IGNORECASE)


def describe(table: Table, _: Request) -> bool:
    classes = table.cells_of("Code Class", "Class Name") if table.find("Name", "Probe Name") is not None else []
    if not any(kind.lower().startswith("endogenous") for kind in classes):
        return False
    table.format, table.samples_in, table.feature_ids = "NanoString counts", "columns", ("Name", "Probe Name")
    table.flags = [Flag(are(_CONTROL, classes), "control probe")]
    return True
