"""Further matrices of the same samples, such as other omics."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax.io.features import chosen_features
from arise_jax.io.joining import check_distinct, join
from arise_jax.io.matrices import open_matrix
from arise_jax.io.reading import SampleData, matrix_of
from arise_jax.io.request import Request, Sheet
from arise_jax.support.errors import InputError, blamed_on_input
from arise_jax.support.findings import Audit, Finding, Note
from arise_jax.support.wording import counted, some


def with_blocks(
    data: SampleData, own_name: str, files: Mapping[str, Path], request: Request, zeros_missing: bool, audit: Audit
) -> tuple[SampleData, pd.Series]:
    """The data with each file's features as BLOCK:FEATURE, and the block of each feature.

    The samples stay those of `data`. One that a file lacks gets gaps there.
    """
    if own_name in files:
        raise InputError(f"The first matrix is the block {own_name!r}, after its file. Give the other another name.")
    ids = data.X.index.tolist()
    places = [f"sample {number + 1}" for number in range(len(ids))]
    check_distinct(ids, places, "the first matrix", "Blocks are joined by sample ID.")
    sheet = Sheet(pd.DataFrame({"sample": ids}, dtype=object), places, {})
    matrices, notes = {own_name: data.X}, list(data.notes)
    for name, path in files.items():
        wanted = [one.removeprefix(f"{name}:") for one in request.features if one.startswith(f"{name}:")]
        if request.features and not wanted:
            continue
        with blamed_on_input(f"In the block {name!r}: "):
            X, its_notes = _read_block(path, replace(request, sheet=sheet, features=wanted), zeros_missing)
        audit.note(*(_of_block(name, note) for note in its_notes if isinstance(note, Finding)))
        matrices[name] = X.reindex(data.X.index).add_prefix(f"{name}:")
        notes.append(f"Read {counted(X.shape[1], 'feature')} of the block {name!r}, for {counted(len(X), 'sample')}.")
        notes += [f"Block {name!r}: {_of_first_matrix(note)}" for note in its_notes if isinstance(note, str)]
        if len(X) < len(ids):
            notes.append(f"The block {name!r} lacks {some(data.X.index.difference(X.index, sort=False), 30)}.")
    joined = pd.concat(matrices.values(), axis=1)
    blocks = np.repeat(list(matrices), [X.shape[1] for X in matrices.values()])
    findings = [*data.findings, *audit.findings]
    notes += map(str, audit.findings)
    return replace(data, X=joined, notes=notes, findings=findings), pd.Series(blocks, joined.columns)


def _read_block(path: Path, request: Request, zeros_missing: bool) -> tuple[pd.DataFrame, list[Note]]:
    assert request.sheet is not None
    assay = join(chosen_features(open_matrix(path, request), request), request.sheet, None)
    X = matrix_of(assay, path, request, zeros_missing)
    # The join says that the samples which only the first matrix has are left out.
    return X, [note for note in assay.notes if "in the sheet but not in the matrix" not in str(note)]


def _of_block(name: str, finding: Finding) -> Finding:
    return replace(finding, found=f"Block {name!r}: {_of_first_matrix(finding.found)}")


def _of_first_matrix(text: str) -> str:
    """The join calls the first matrix a sheet."""
    return text.replace("the sheet", "the first matrix")
