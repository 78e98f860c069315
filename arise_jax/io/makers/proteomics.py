"""The tables of the search engines of mass spectrometry."""

import re

import numpy as np

from arise_jax.io.cells.vocabulary import are
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.checks import Check, Verdict
from arise_jax.io.tables.layout import Table
from arise_jax.support.messages import InputError, option

_DIANN_MEASURES = ("PG.MaxLFQ", "PG.Normalised", "PG.Quantity")
_DIANN_ANNOTATION = re.compile(
    r"protein.(group|ids|names)|genes|first.protein.description|n.(proteotypic.)?sequences|proteotypic"
    r"|(stripped|modified).sequence|precursor.(charge|id)",
    re.IGNORECASE,
)
_SPECTRONAUT_ANNOTATION = re.compile(r"(PG|PEP|EG|FG|F)\..*", re.IGNORECASE)
_SPECTRONAUT_PROTEINS = ("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes")
# The most that the section "Filtering the main report" of DIA-NN's manual allows.
_DIANN_LIMITS = {"Q.Value": 0.05, "Global.Q.Value": 0.01, "PG.Q.Value": 0.05, "Global.PG.Q.Value": 0.01}
# For each long report, columns that mark it and a pattern for its bulk. A user's own columns match none of them.
_BULK = {
    ("Run", "Protein.Group"): r".*\..*|PEP|i?RT|i?IM|FWHM|Evidence|CScore|Averagine|Proteotypic",
    ("R.FileName", "PG.ProteinGroups"): _SPECTRONAUT_ANNOTATION.pattern,
    ("SampleID", "OlinkID"): r"Count|ExtNPX|PCNormalized.*|.*LOD|MissingFreq|In(tra|ter)CV|.*QC(Warn|Fail)|.*Version",
}
_NEEDED = {
    *_DIANN_MEASURES,
    *_DIANN_LIMITS,
    *_SPECTRONAUT_PROTEINS,
    *("File.Name", "Protein.Group", "Protein.Ids", "Protein.Names", "Precursor.Id", "PG.MS2Quantity"),
}


def columns_in_use(names: list[str], settings: ReadSettings) -> list[str] | None:
    """Those of a long report's columns that are worth reading, or None for any other table."""
    bulk = next((pattern for marks, pattern in _BULK.items() if set(marks) <= set(names)), None)
    if bulk is None:
        return None
    needed = {*_NEEDED, *settings.reserved, settings.id, settings.feature_id, settings.measure}
    return [name for name in names if name in needed or not re.fullmatch(bulk, name)]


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


def diann(table: Table, settings: ReadSettings) -> None:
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
        table.checks = _diann_checks(table, settings)
    elif table.has("Protein.Names", "Genes"):
        table.format, table.samples_in = "DIA-NN matrix", "columns"
        table.feature_ids = ("Precursor.Id", "Protein.Group")
        table.measured = ~are(_DIANN_ANNOTATION, table.names)


def _diann_checks(table: Table, settings: ReadSettings) -> list[Check]:
    """A protein's value is repeated for each of its precursors, and stays if one of them passes."""
    failed, broken = np.zeros((len(table.body), 1), bool), []
    for name, limit in {**_DIANN_LIMITS, "Decoy": 0}.items():
        column = table.find(name)
        if column is None:
            continue
        # Parquet holds these in single precision, in which 0.05 is a little more.
        is_over = table.body.part(columns=[column]).numbers(settings.decimal, ()).values > limit * (1 + 1e-6)
        if is_over.any():
            failed |= is_over
            broken.append(f"{name} over {limit}" if limit else "decoys")
    return [Check(failed, Verdict.FAILED, f"DIA-NN's filter ({', '.join(broken)})")]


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
