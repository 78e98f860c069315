"""The tables of metabolomics: Biocrates, MetaboLights and MS-DIAL."""

import re
from pathlib import Path

import numpy as np

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table, rows_starting, table_at

_BIOCRATES_IDS = ("Sample Identification", "Sample Bar Code")
_INDICATOR = re.compile(r"metabolism indicators?", re.IGNORECASE)
_MAF_STANDARD = re.compile(
    r"database(_identifier|_version)?|chemical_(formula|shift)|smiles|inchi|metabolite_identification|mass_to_charge"
    r"|fragmentation|modifications|charge|retention_time|multiplicity|taxid|species|reliability|uri"
    r"|search_engine(_score)?|smallmolecule_abundance.*",
    re.IGNORECASE,
)
# In the row of batches, these head the columns that summarise a class.
_MSDIAL_SUMMARY = re.compile(r"average|stdev", re.IGNORECASE)


def biocrates(table: Table, _: ReadSettings) -> None:
    """Biocrates' MetIDQ and WebIDQ exports. Rows below the header give each metabolite's class and limits."""
    if table.find(*_BIOCRATES_IDS) is None:
        return
    # The cell Class starts the row of classes, in the last of the columns that describe the samples.
    top = table.body.top(3).text().tolist()
    classes = next((cells for cells in top if "class" in map(letters, cells)), None)
    if classes is None:
        return
    divide = [letters(cell) for cell in classes].index("class")
    # The colour legend shares its rows with the limits, so only a blank ID tells that a row is no sample.
    has_id = np.any([np.array(table.cells_of(name), object) != "" for name in _BIOCRATES_IDS], axis=0)
    describes_limit = are(re.compile(r"(class|lod|[lu]loq)\b.*", re.IGNORECASE), table.body.column(divide))
    table.leave_out_rows(~has_id | describes_limit, "about the metabolites")
    table.format, table.samples_in, table.sample_ids = "Biocrates export", "rows", _BIOCRATES_IDS
    table.measured = np.array([bool(cell) for cell in classes]) & (np.arange(len(classes)) != divide)
    n_indicators = int(are(_INDICATOR, classes).sum())
    if n_indicators:
        table.notes.append(f"{n_indicators:,} of the features are Biocrates' sums and ratios of the others.")
    table.mark_controls("Sample Type", ordinary="Sample")


def metabolights(table: Table, _: ReadSettings) -> None:
    """MetaboLights' metabolite assignment file (MAF), whose standard columns come before the samples."""
    if table.has("database_identifier", "metabolite_identification"):
        table.format, table.samples_in = "MetaboLights MAF", "columns"
        table.measured, table.feature_ids = ~are(_MAF_STANDARD, table.names), ("database_identifier",)


def msdial(page: Grid, _: Path) -> Table | None:
    """MS-DIAL's alignment results. Rows above the header give each sample's class, type, injection order and batch."""
    header = rows_starting(page).get("alignmentid")
    if header is None:
        return None
    table = table_at(page, header)
    top = page.part(rows=slice(header), columns=table.body.columns).text().tolist()
    classes = next((cells for cells in top if "class" in map(letters, cells)), None)
    if classes is None:
        return None
    divide = [letters(cell) for cell in classes].index("class")
    table.above = {cells[divide]: cells for cells in top if cells[divide]}
    is_summary = np.any([are(_MSDIAL_SUMMARY, cells) for cells in table.above.values()], axis=0)
    table.measured = table.after(divide) & ~is_summary
    table.format, table.samples_in, table.feature_ids = "MS-DIAL alignment", "columns", ("Metabolite name",)
    types = next((cells for name, cells in table.above.items() if letters(name) == "filetype"), table.names)
    table.controls = {name for name, kind in zip(table.names, types, strict=True) if kind.lower() in ("qc", "blank")}
    return table
