"""One small study of each kind, written once."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

from arise_jax import run_study, validate_model
from tests.report.data import HOSTILE, LINEAGE, QUICK, N, cohort


class Written(NamedTuple):
    result: Any
    folder: Path

    @property
    def page(self):
        return (self.folder / "report.html").read_text("utf-8")

    def svg(self, name):
        return (self.folder / f"{name}.svg").read_text("utf-8")


def _options(kind):
    rows = np.arange(N)
    if kind == "classes":
        return {"sites": np.array([HOSTILE, "north", "south"])[rows % 3], "groups": rows, "command": HOSTILE}
    if kind == "survival":
        return {"clinical": pd.DataFrame({"age": 40.0 + rows % 37}), "input_files": ["genes.csv"], "repeats": 2}
    blocks = np.where(np.arange(50) < 25, "rna", "protein")
    return {"outcome": kind, "blocks": blocks, "costs": np.full(50, 3), "budget": 20, "batch": rows % 2}


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    X, outcomes = cohort(0)
    written = {}
    for kind, y in outcomes.items():
        folder = tmp_path_factory.mktemp(kind)
        options = QUICK | _options(kind)
        written[kind] = Written(run_study(X, y, out=folder, notes=[HOSTILE], progress=False, **options), folder)

    X, outcomes = cohort(1)
    X[LINEAGE] = 4 - X[LINEAGE]
    folder = tmp_path_factory.mktemp("validation")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the shifted feature
        result = validate_model(written["survival"].result.model, X, outcomes["survival"], out=folder)
    return written | {"validation": Written(result, folder)}
