"""Where an analysis came from, for its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Origin(NamedTuple):
    outcome_names: tuple[str, ...] = ()
    """Those of y's columns, if it has any."""
    input_files: tuple[str, ...] = ()
    command: str | None = None

    @classmethod
    def of(cls, y: Any, input_files: Sequence[str | Path], command: str | None) -> "Origin":
        if isinstance(y, pd.DataFrame):
            names = list(y.columns)
        elif isinstance(y, np.ndarray):
            names = list(y.dtype.names or ())
        else:
            names = [getattr(y, "name", None)]
        return cls(tuple(str(name) for name in names if name is not None), tuple(map(str, input_files)), command)
