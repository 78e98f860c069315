"""The tables of Olink and SomaScan. Their flags are read as OlinkAnalyze and SomaDataIO, the makers' own, read them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.checks import Check, Verdict
from arise_jax.io.tables.layout import Table, rows_starting
from arise_jax.io.tables.matrix import Flag
from arise_jax.support.messages import InputError

# Olink's controls go by these names.
_CONTROL_SAMPLE = re.compile(r"(control.sample|neg(ative)?.(ctrl|control)|plate.control|ipc\b).*", re.IGNORECASE)
_CONTROL_ASSAY = re.compile(r"(inc(ubation)?|det(ection)?|ext(ension)?|amp(lification)?).(ctrl|control).*", re.I)
_OLINK_FOOTER = re.compile(
    r"(max |plate )?lod|missing data.*|normali[sz]ation|[lu]loq|lowest quantifiable.*|assay warning|totals?", re.I
)
_OLINK_GAPS = ("No Data",)
_MOST_ADAT_HEADER_LINES = 2000
# The columns' older and newer names. Olink's software sets these for one panel or block of one plate at a time.
_SAMPLE_QC, _ASSAY_QC = ("SampleQC", "QC_Warning"), ("AssayQC", "Assay_Warning")
_OLINK_RULES = [
    (_SAMPLE_QC, "fail", Verdict.FAILED, "Olink's failure of sample QC"),
    (_ASSAY_QC, "warn|fail", Verdict.FAILED, "Olink's assay warning"),
    ((*_SAMPLE_QC, *_ASSAY_QC, "Normalization"), "excluded", Verdict.FAILED, "Olink's exclusion of assays"),
    (_SAMPLE_QC, "warn", Verdict.WARNED, "Olink's QC warning"),
]


def olink_wide(page: Grid, _: Path) -> Table | None:
    """Olink's wide NPX file, with its rows of panels, assays and limits of detection."""
    rows = rows_starting(page)
    if not {"assay", "olinkid"} <= rows.keys():
        return None
    headings = [rows[key] for key in ("panel", "assay", "uniprotid", "olinkid", "unit") if key in rows]
    page = page.part(columns=~page.part(rows=slice(min(headings), None)).empty_columns())
    above = {cells[0]: ["", *cells[1:]] for cells in page.part(rows=headings).text().tolist()}
    names = ["SampleID", *page.row(rows["assay"])[1:]]
    body = page.part(rows=slice(max(headings) + 1, None))
    table = Table(names, body, "Olink wide NPX file", above=above, samples_in="rows", sample_ids=("SampleID",))
    is_footer = are(_OLINK_FOOTER, body.column(0))
    table.leave_out_rows(is_footer | (body.filled < 2), "about the assays")
    panels = np.array(page.row(rows["panel"]) if "panel" in rows else [""] * len(names), object)
    table.checks = _wide_olink_checks(table, panels, body.part(rows=is_footer))
    table.feature_key = page.row(rows["olinkid"])[0]
    table.measured = are(re.compile(r"OID\d+.*", re.IGNORECASE), page.row(rows["olinkid"]))
    table.flags = [Flag(are(_CONTROL_ASSAY, names), "control assay")]
    table.controls = set(filter(_CONTROL_SAMPLE.fullmatch, table.body.column(0)))
    table.missing = _OLINK_GAPS
    return table


def _wide_olink_checks(table: Table, panels: np.ndarray, footer: Grid) -> list[Check]:
    """A sample's QC is in a column for each panel. An assay's is in a row below the samples, perhaps for each plate."""
    names, footer_rows = list(map(letters, table.names)), footer.text()
    plates = [column for column, name in enumerate(names) if name == "plateid"]
    checks = []
    for headings, words, verdict, reason in _OLINK_RULES:
        keys = list(map(letters, headings))
        marked = np.zeros((len(table.body), len(names)), bool)
        for column in np.flatnonzero(np.isin(names, keys)).tolist():
            in_panel = (panels == panels[column]) | (not panels[column])
            marked |= np.outer(_hold(words, table.body.column(column)), in_panel)
        for cells in (cells for cells in footer_rows if letters(cells[0]) in keys):
            on_plate = np.ones(marked.shape, bool)
            for column in plates if any(cells[plates]) else []:
                is_own = np.array(table.body.column(column), object) == cells[column]
                on_plate[:, panels == panels[column]] = is_own[:, None]
            marked |= on_plate & _hold(words, cells)
        checks.append(Check(marked, verdict, reason))
    return checks


def olink_long(table: Table, _: ReadSettings) -> None:
    """Olink's long NPX file, with a row for each assay of each sample."""
    if not (table.has("SampleID", "OlinkID") and table.find("NPX", "Quantified_value") is not None):
        return
    table.format, table.samples_in, table.missing = "Olink long NPX file", "long", _OLINK_GAPS
    table.sample_ids, table.measures = ("SampleID",), ("NPX", "Quantified_value")
    table.feature_ids, table.feature_key = ("Assay", "OlinkID"), "OlinkID"
    assay_types = np.char.lower(table.cells_of("AssayType"))
    is_control = ~np.isin(assay_types, ["assay", ""]) | are(_CONTROL_ASSAY, table.cells_of("Assay"))
    table.flags = [Flag(is_control, "control assay")]
    table.mark_controls("SampleType", ordinary="SAMPLE")
    table.controls |= set(filter(_CONTROL_SAMPLE.fullmatch, set(table.cells_of("SampleID"))))
    table.checks = [Check(_are_controls(table, "SampleType"), Verdict.CONTROL, "Olink's list of controls (SampleType)")]
    flags = {name: table.cells_of(name) for name in (*_SAMPLE_QC, *_ASSAY_QC, "Normalization") if table.has(name)}
    for headings, words, verdict, reason in _OLINK_RULES:
        marks = [_hold(words, flags[name]) for name in headings if name in flags]
        table.checks += [Check(np.any(marks, axis=0)[:, None], verdict, reason)] if marks else []


def somascan(page: Grid, path: Path) -> Table | None:
    """SomaScan's ADAT. After ^TABLE_BEGIN come rows that describe the reagents, a row of headings, and the samples.

    One column divides the samples' descriptions from their values, and names the rows that describe the reagents.
    """
    if "^HEADER" not in map(str.upper, page.top(5).column(0)):
        return None
    starts = [start.upper() for start in page.top(_MOST_ADAT_HEADER_LINES).column(0)]
    first = starts.index("^TABLE_BEGIN") + 1 if "^TABLE_BEGIN" in starts else len(starts)
    headings = next((row for row in range(first, len(starts)) if starts[row]), first)
    if headings == first or headings + 1 >= len(page):
        raise InputError(f"{path.name} is not a whole ADAT file: its table is lacking. Export it again.")
    page = page.part(columns=~page.part(rows=slice(first, None)).empty_columns())
    divide = int(page.part(rows=[first]).is_empty()[0].argmin())
    described = page.part(rows=slice(first, headings)).text().tolist()
    above = {cells[divide]: [""] * (divide + 1) + cells[divide + 1 :] for cells in described}
    by_lower_name = {name.lower(): cells for name, cells in above.items()}
    reagents = by_lower_name.get("seqid", described[0])
    names = [*page.row(headings)[: divide + 1], *reagents[divide + 1 :]]

    table = Table(names, page.part(rows=slice(headings + 1, None)), "SomaScan ADAT", above=above, samples_in="rows")
    table.measured, table.sample_ids = table.after(divide), ("SampleId",)
    kinds = np.char.lower(by_lower_name.get("type", [""] * len(names)))
    table.flags = [Flag(~np.isin(kinds, ["protein", ""]), "control or withdrawn reagent")]
    table.mark_controls("SampleType", ordinary="Sample")
    table.checks = _somascan_checks(table, by_lower_name)
    return table


def _somascan_checks(table: Table, reagents: dict[str, list[str]]) -> list[Check]:
    organisms, targets, flags = (
        reagents.get(name, [""] * len(table.names)) for name in ("organism", "targetfullname", "colcheck")
    )
    is_unfit = ~np.isin(np.char.lower(organisms), ["human", ""]) | _hold("^internal use only", targets)
    rules = [
        (_are_controls(table, "SampleType"), Verdict.CONTROL, "SomaScan's list of controls (SampleType)"),
        (is_unfit, Verdict.UNFIT_FEATURE, "SomaScan's list of reagents that are not human or for internal use"),
        (_hold("flag|fail", table.cells_of("RowCheck"))[:, None], Verdict.FAILED, "SomaScan's RowCheck"),
        (_hold("flag|fail", flags), Verdict.WARNED, "SomaScan's ColCheck"),
    ]
    shape = len(table.body), len(table.names)
    return [Check(np.broadcast_to(marked, shape), verdict, reason) for marked, verdict, reason in rules]


def _are_controls(table: Table, column: str) -> np.ndarray:
    """The rows whose type is not Sample. Where none is, the column is the user's own, with types such as plasma."""
    types = table.cells_of(column)
    is_sample = _hold(r"^sample\W*$", types)
    return (~is_sample & _hold("^(?!na$).", types) & is_sample.any())[:, None]


def _hold(pattern: str, cells: Sequence[str]) -> np.ndarray:
    """Which cells hold the pattern. A long table has millions, but few distinct ones."""
    codes, distinct = pd.factorize(np.array(cells, object))
    return np.array([bool(re.search(pattern, cell, re.IGNORECASE)) for cell in distinct], bool)[codes]
