"""NanoString's nCounter counts, in which each probe has a code class."""

import re

from arise_jax.io.assay import Flag
from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are

# Housekeeping probes are real genes, and stay.
_CONTROL = re.compile(r"positive\d?|negative|ligation|spike.?in|binding|purification", re.IGNORECASE)


def describe(table: Table, _: Request) -> bool:
    classes = table.find("Code Class", "Class Name")
    if classes is None or table.find("Name", "Probe Name") is None:
        return False
    table.format, table.samples_in, table.feature_ids = "NanoString counts", "columns", ("Name", "Probe Name")
    table.flags = [Flag(are(_CONTROL, table.body.column(classes)), "control probe")]
    return True
