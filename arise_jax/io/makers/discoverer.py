"""The tables of proteins, peptides and compounds that Proteome Discoverer and Compound Discoverer export."""

import re

import numpy as np
import pandas as pd

from arise_jax.io.cells.grid import cell_text
from arise_jax.io.cells.headings import heading_of
from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.settings import ReadSettings
from arise_jax.io.tables.layout import Table
from arise_jax.io.tables.matrix import Flag
from arise_jax.support.messages import InputError, option, some

# By their letters, and the best first. Scaled abundances are not here: they depend on the other samples of the file.
_MEASURES = ("abundancesnormalized", "abundancesnormalised", "normarea", "abundance", "abundances", "area")
_SUMMARY = re.compile(r"(Abundances[\W_]+Grouped|Abundance[\W_]+Ratio|Group[\W_]+Area)[\W_]+\w.*", re.IGNORECASE)
_PROTEIN_IDS = ("Accession", "Annotated Sequence", "Sequence")
_MASSES, _TIME = ("Calc. MW", "Molecular Weight", "m/z"), ("RT [min]", "RT in min")


def discoverer(table: Table, settings: ReadSettings) -> None:
    """Among the many columns of numbers, only those of one measure of single samples are read."""
    # Without one of these signs, Area_leaf_F1 and Abundance_F2 may as well be of generations of plants.
    if not any(": " in name for name in table.names) and table.find("Checked", *_PROTEIN_IDS, *_TIME) is None:
        return
    chosen = settings.chosen(table.names)
    headings = [heading_of(name) if is_chosen else None for name, is_chosen in zip(table.names, chosen, strict=True)]
    offered = list(dict.fromkeys(heading.measure for heading in headings if heading))
    has_summaries = table.has("Checked") and are(_SUMMARY, table.names).any()
    # A user who chooses other columns gets them by the general rules.
    if not offered and (settings.columns or not has_summaries):
        return
    measure = _measure(offered, settings)
    if len(offered) > 1:
        others = some([one for one in offered if one != measure])
        table.notes.append(
            f"Read the measure {measure!r} of each sample, and left out {others}. {option('measure')} chooses another."
        )
    is_of_compounds = "area" in measure.lower()
    table.format = "Compound Discoverer export" if is_of_compounds else "Proteome Discoverer export"
    table.samples_in, table.feature_ids = "columns", (*_PROTEIN_IDS, "Name")
    table.measured = np.array([heading is not None and heading.measure == measure for heading in headings])
    if table.has("Checked"):
        # A workbook may have each row's peptides or hits below it, one column further in.
        table.leave_out_rows(np.isin(table.cells_of("Checked"), ["", "Tags", "Checked"]), "nested below the features")
    if is_of_compounds:
        is_background = np.char.lower(table.cells_of("Background")) == "true"
        table.flags = [Flag(is_background, "compound", " marked as background")]
    if is_of_compounds and table.find(*_MASSES) is not None:
        # Many compounds have no name, and isomers share one. The program's own numbers hold for one analysis only.
        table.row_ids = _joined(_rounded(table, _MASSES, 5), _rounded(table, _TIME, 3), "@")
    elif table.has("Modifications") and not table.has("Accession"):
        table.row_ids = _joined(table.cells_of(*_PROTEIN_IDS), table.cells_of("Modifications"), " ")


def _rounded(table: Table, names: tuple[str, ...], decimals: int) -> list[str]:
    """As the program shows them, so that text in any language and a workbook give one ID."""
    cells = pd.Series(table.cells_of(*names), dtype=object).str.replace(",", ".")
    return [cell_text(number) for number in pd.to_numeric(cells, errors="coerce").round(decimals).astype(float)]


def _joined(first: list[str], second: list[str], separator: str) -> list[str]:
    return [separator.join(filter(None, cells)) for cells in zip(first, second, strict=True)]


def _measure(offered: list[str], settings: ReadSettings) -> str:
    by_letters = {letters(measure): measure for measure in offered}
    if settings.measure:
        asked = letters(settings.measure)
        fitting = [asked] if asked in by_letters else [key for key in by_letters if asked in key]
        if len(fitting) == 1:
            return by_letters[fitting[0]]
        if offered:
            raise InputError(f"{option('measure', settings.measure)} must name one of {some(offered)}.")
    best = next((by_letters[key] for key in _MEASURES if key in by_letters), None)
    if best is None and not (offered and settings.columns):
        raise InputError(
            "This export of Proteome or Compound Discoverer has only ratios, or grouped or scaled values. In that "
            "program, show the columns 'Abundances (Normalized)' or 'Norm. Area' with the Field Chooser, and export "
            "the table again."
        )
    return best or offered[0]
