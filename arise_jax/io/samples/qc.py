"""Finding a matrix's QC samples. They count whether or not the sheet lists them, and whichever classes are kept."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from arise_jax.data.audit.quality import labelled_qc, named_qc
from arise_jax.io.cells.grid import block
from arise_jax.io.samples.joining import matched
from arise_jax.io.settings import ReadSettings, matching
from arise_jax.io.tables.matrix import SampleMatrix
from arise_jax.io.tables.naming import named_frame
from arise_jax.support.messages import InputError, option, some


def called_qc(matrix: SampleMatrix, settings: ReadSettings, patterns: Sequence[str]) -> np.ndarray:
    """Which samples match the user's patterns, by their names or by any cell that describes them."""
    is_qc = np.zeros(len(matrix.rows), bool)
    columns = [matrix.sample_names, *_descriptions(matrix, settings)] if patterns else []
    for pattern in patterns:
        matches = np.any([matching(cells, [pattern]) for cells in columns], axis=0)
        if not matches.any():
            raise InputError(
                f"{option('qc_samples', pattern)} matches no sample's name, class or type. "
                f"The samples are {some(matrix.sample_names, 8)}."
            )
        is_qc |= matches
    return is_qc


def found_qc(matrix: SampleMatrix, settings: ReadSettings, patients: np.ndarray) -> np.ndarray:
    """Which samples a column calls QC, or else their names. `patients` are the rows that a study would analyse."""
    is_spare = ~np.isin(matrix.rows, patients)
    if not is_spare.any():
        return is_spare
    is_qc = named_qc(matrix.sample_names) & is_spare
    for cells in _descriptions(matrix, settings):
        is_labelled = labelled_qc(np.where(is_spare, cells, ""))
        # Labels that all differ are the samples' names once more.
        if len(set(compress(cells, is_labelled))) < is_labelled.sum():
            return is_labelled
        is_qc |= is_labelled
    return is_qc


def qc_frame(
    matrix: SampleMatrix, is_qc: np.ndarray, settings: ReadSettings, dropped: Sequence[str] = ()
) -> pd.DataFrame | None:
    """Their values. To drop some is to reject those injections, but to drop all only keeps them from the study."""
    is_accepted = is_qc & ~matching(matrix.sample_names, dropped)
    qc = replace(matrix.of_samples(is_accepted if is_accepted.any() else is_qc), notes=[])
    if not len(qc.rows):
        return None
    # A word among their values stays a gap, and must not stop a study that does not use them.
    values = block(qc.stored, qc.rows, qc.columns)
    return named_frame(qc, np.where((values == 0) & settings.zeros_missing, np.nan, values), settings.features)


def _descriptions(matrix: SampleMatrix, settings: ReadSettings) -> list[list[str]]:
    """Each column that describes the samples, in the matrix or in the sheet, with a cell for each of the matrix's."""
    columns = [cells.tolist() for _, cells in matrix.annotations.items()]
    if settings.sheet is not None:
        listed, pairing = matched(replace(matrix, notes=[]), settings.sheet, settings.id)
        for _, cells in listed.annotations.items():
            cell_of = dict(zip(listed.sample_names, cells, strict=True))
            columns.append([cell_of.get(pairing.ids.get(name, ""), "") for name in matrix.sample_names])
    return columns
