"""What the containers that store a matrix with its names have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from arise_jax.io.assay import Assay, as_text
from arise_jax.io.grid import blank_codes, cell_text
from arise_jax.io.naming import UNNAMED, column_named
from arise_jax.io.request import Request


def assay_of(matrix: Any, samples: pd.DataFrame, features: pd.DataFrame, format: str, request: Request) -> Assay:
    """`matrix` has a row for each sample. The frames describe its rows and columns, and have their IDs as index."""
    values = np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
    blank_codes(values, request.missing)
    annotations = as_text(samples)
    ids = [cell_text(name) for name in samples.index]
    if request.sheet is None and request.id in annotations:
        ids = annotations[request.id].tolist()
    places = [f"row {row + 1}" for row in range(len(ids))]
    assay = Assay.of(values, _feature_names(features, request), ids, annotations, places, format)
    assay.other_names = annotations.columns.tolist()
    return assay


def _feature_names(features: pd.DataFrame, request: Request) -> list[str]:
    ids = [cell_text(name) or UNNAMED for name in features.index]

    def names_in(column: int) -> Sequence[str]:
        return [cell_text(cell) or own for cell, own in zip(features.iloc[:, column], ids, strict=True)]

    if request.feature_id is not None:
        return list(names_in(column_named(features.columns.tolist(), request.feature_id, "feature_id")))
    # A model's features may have been named from any column.
    offered = map(names_in, range(features.shape[1])) if request.features else []
    return list(max([ids, *offered], key=lambda names: request.wanted(names).sum()))
