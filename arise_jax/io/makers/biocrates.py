"""Biocrates' MetIDQ and WebIDQ exports. Rows below the header give each metabolite's class and limits."""

import re

import numpy as np

from arise_jax.io.layout import Table
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are, letters

_SAMPLE_IDS = ("Sample Identification", "Sample Bar Code")
_INDICATOR = re.compile(r"metabolism indicators?", re.IGNORECASE)


def describe(table: Table, _: Request) -> bool:
    """The cell Class starts the row of classes, in the last of the columns that describe the samples."""
    if table.find(*_SAMPLE_IDS) is None:
        return False
    top = table.body.part(rows=slice(3)).text().tolist()
    classes = next((cells for cells in top if "class" in map(letters, cells)), None)
    if classes is None:
        return False
    divide = [letters(cell) for cell in classes].index("class")
    # The colour legend shares its rows with the limits, so only a blank ID tells that a row is no sample.
    has_id = np.any([np.array(table.cells_of(name), object) != "" for name in _SAMPLE_IDS], axis=0)
    describes_limit = are(re.compile(r"(class|lod|[lu]loq)\b.*", re.IGNORECASE), table.body.column(divide))
    table.leave_out_rows(~has_id | describes_limit, "about the metabolites")
    table.format, table.samples_in, table.sample_ids = "Biocrates export", "rows", _SAMPLE_IDS
    table.measured = np.array([bool(cell) for cell in classes]) & (np.arange(len(classes)) != divide)
    n_indicators = int(are(_INDICATOR, classes).sum())
    if n_indicators:
        table.notes.append(f"{n_indicators:,} of the features are Biocrates' sums and ratios of the others.")
    table.mark_controls("Sample Type", ordinary="Sample")
    return True
