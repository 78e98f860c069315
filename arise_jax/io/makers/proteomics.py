"""The tables of proteomics: from the search engines of mass spectrometry, and from Olink and SomaScan."""

import re
from pathlib import Path

import numpy as np

from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import are
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table, rows_starting
from arise_jax.io.tables.matrix import Flag
from arise_jax.support.messages import InputError, option

_DIANN_MEASURES = ("PG.MaxLFQ", "PG.Normalised", "PG.Quantity")
_DIANN_ANNOTATION = re.compile(
    r"protein.(group|ids|names)|genes|first.protein.description|n.(proteotypic.)?sequences|proteotypic"
    r"|(stripped|modified).sequence|precursor.(charge|id)",
    re.IGNORECASE,
)
_SPECTRONAUT_ANNOTATION = re.compile(r"(PG|PEP|EG|FG|F)\..*", re.IGNORECASE)
_SPECTRONAUT_PROTEINS = ("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes")
# Olink's controls go by these names.
_CONTROL_SAMPLE = re.compile(r"(control.sample|neg(ative)?.(ctrl|control)|plate.control|ipc\b).*", re.IGNORECASE)
_CONTROL_ASSAY = re.compile(r"(inc(ubation)?|det(ection)?|ext(ension)?|amp(lification)?).(ctrl|control).*", re.I)
_OLINK_FOOTER = re.compile(
    r"(max |plate )?lod|missing data.*|normali[sz]ation|[lu]loq|lowest quantifiable.*|assay warning|totals?", re.I
)
_OLINK_GAPS = ("No Data",)
_MOST_ADAT_HEADER_LINES = 2000


def maxquant(table: Table, settings: ReadSettings) -> None:
    """MaxQuant's proteinGroups.txt. Its columns of flags are read by the general rules, as Perseus keeps them too."""
    if not table.has("Majority protein IDs"):
        return
    table.format, table.samples_in, table.may_be_ragged = "MaxQuant table", "columns", True
    table.feature_ids = ("Protein IDs", "Majority protein IDs")
    if not settings.columns and not settings.measure and settings.guesses is None:
        raise InputError(
            "A MaxQuant table has several measures of each sample. Choose one, as with "
            f"{option('columns', 'LFQ intensity *')}, and probably add {option('zeros_missing')}."
        )


def fragpipe(table: Table, _: ReadSettings) -> None:
    """FragPipe's combined reports, with spectral counts and intensities for each sample."""
    if not (table.has("Protein") and any(name.endswith("spectralcount") for name in table.positions)):
        return
    table.format, table.samples_in = "FragPipe report", "columns"
    table.feature_ids = ("Modified Sequence", "Peptide Sequence", "Protein")
    table.measures = ("MaxLFQ Intensity", "Intensity")
    table.notes.append(f"FragPipe writes 0 for an intensity that it did not measure: see {option('zeros_missing')}.")


def diann(table: Table, _: ReadSettings) -> None:
    """DIA-NN's main report, which has a row for each precursor in each run, and its matrices."""
    if not table.has("Protein.Group"):
        return
    if table.find("Run", "File.Name") is not None and table.find("Precursor.Id", *_DIANN_MEASURES) is not None:
        table.format, table.samples_in = "DIA-NN report", "long"
        table.sample_ids, table.feature_ids = ("Run", "File.Name"), ("Protein.Group",)
        table.feature_key = "Protein.Group"
        table.measures = _DIANN_MEASURES
        # The report has 0 where a matrix has a gap.
        table.missing = ("0",)
    elif table.has("Protein.Names", "Genes"):
        table.format, table.samples_in = "DIA-NN matrix", "columns"
        table.feature_ids = ("Precursor.Id", "Protein.Group")
        table.measured = ~are(_DIANN_ANNOTATION, table.names)


def spectronaut(table: Table, _: ReadSettings) -> None:
    """Spectronaut's reports. A column's prefix says what it is of: R. a run, PG. a protein, PEP. and EG. a peptide."""
    if table.find(*_SPECTRONAUT_PROTEINS) is None:
        return
    table.missing = ("Filtered",)
    table.measures = ("PG.Quantity", "PG.MS2Quantity")
    if table.find("R.FileName", "R.Label") is not None:
        table.format, table.samples_in = "Spectronaut long report", "long"
        table.sample_ids, table.feature_ids = ("R.FileName", "R.Label"), _SPECTRONAUT_PROTEINS
    else:
        table.format, table.samples_in = "Spectronaut pivot report", "columns"
        table.feature_ids = ("EG.PrecursorId", "PEP.GroupingKey", "PEP.StrippedSequence", *_SPECTRONAUT_PROTEINS)
        table.measured = ~are(_SPECTRONAUT_ANNOTATION, table.names)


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
    table.leave_out_rows(are(_OLINK_FOOTER, body.column(0)) | (body.filled < 2), "about the assays")
    table.measured = are(re.compile(r"OID\d+.*", re.IGNORECASE), page.row(rows["olinkid"]))
    table.flags = [Flag(are(_CONTROL_ASSAY, names), "control assay")]
    table.controls = set(filter(_CONTROL_SAMPLE.fullmatch, table.body.column(0)))
    table.missing = _OLINK_GAPS
    return table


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
    return table
