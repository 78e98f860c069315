"""Olink's NPX files: the long one, and the wide one with its rows of panels, assays and limits of detection."""

import re
from pathlib import Path

import numpy as np

from arise_jax.io.assay import Flag
from arise_jax.io.grid import Grid
from arise_jax.io.layout import Table, rows_starting
from arise_jax.io.request import Request
from arise_jax.io.vocabulary import are

_CONTROL_SAMPLE = re.compile(r"(control.sample|neg(ative)?.(ctrl|control)|plate.control|ipc\b).*", re.IGNORECASE)
_CONTROL_ASSAY = re.compile(r"(inc(ubation)?|det(ection)?|ext(ension)?|amp(lification)?).(ctrl|control).*", re.I)
_FOOTER = re.compile(
    r"(max |plate )?lod|missing data.*|normali[sz]ation|[lu]loq|lowest quantifiable.*|assay warning|totals?", re.I
)
_GAPS = ("No Data",)


def cut_out(page: Grid, _: Path) -> Table | None:
    rows = rows_starting(page)
    if not {"assay", "olinkid"} <= rows.keys():
        return None
    headings = [rows[key] for key in ("panel", "assay", "uniprotid", "olinkid", "unit") if key in rows]
    page = page.part(columns=~page.part(rows=slice(min(headings), None)).empty_columns())
    above = {cells[0]: ["", *cells[1:]] for cells in page.part(rows=headings).text().tolist()}
    names = ["SampleID", *page.row(rows["assay"])[1:]]
    body = page.part(rows=slice(max(headings) + 1, None))
    table = Table(names, body, "Olink wide NPX file", above=above, samples_in="rows", sample_ids=("SampleID",))
    table.leave_out_rows(are(_FOOTER, body.column(0)) | (body.filled < 2), "about the assays")
    table.measured = are(re.compile(r"OID\d+.*", re.IGNORECASE), page.row(rows["olinkid"]))
    table.flags = [Flag(are(_CONTROL_ASSAY, names), "control assay")]
    table.controls = set(filter(_CONTROL_SAMPLE.fullmatch, table.body.column(0)))
    table.missing = _GAPS
    return table


def describe(table: Table, _: Request) -> bool:
    if not (table.has("SampleID", "OlinkID") and table.find("NPX", "Quantified_value") is not None):
        return False
    table.format, table.samples_in, table.missing = "Olink long NPX file", "long", _GAPS
    table.sample_ids, table.measures = ("SampleID",), ("NPX", "Quantified_value")
    table.feature_ids, table.feature_key = ("Assay", "OlinkID"), "OlinkID"
    assay_types = np.char.lower(table.cells_of("AssayType"))
    is_control = ~np.isin(assay_types, ["assay", ""]) | are(_CONTROL_ASSAY, table.cells_of("Assay"))
    table.flags = [Flag(is_control, "control assay")]
    table.mark_controls("SampleType", ordinary="SAMPLE")
    table.controls |= set(filter(_CONTROL_SAMPLE.fullmatch, set(table.cells_of("SampleID"))))
    return True
