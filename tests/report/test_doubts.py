from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arise_jax import run_study, validate_model
from arise_jax.report.doubts import GRAVE_WARNINGS, study_doubts
from tests.report.data import QUICK, N, cohort

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture
def sound(reports):
    """A result with nothing against it."""
    result = reports["survival"].result
    return replace(
        result,
        interval=(0.7, 0.8),
        added_value=None,
        warnings=[],
        panel=result.panel.assign(chance_false=0.0),
        comparison=result.comparison.assign(stability=1.0),
    )


def shuffled(n_shuffles, n_better):
    return {"permutations": pd.Series(np.zeros(n_shuffles)), "p_value": (1 + n_better) / (1 + n_shuffles)}


@pytest.mark.parametrize(
    ("changes", "largest"),
    [
        ({}, "not been tested on an outside cohort"),
        (shuffled(3, 0), "not been tested on an outside cohort"),
        (shuffled(99, 9), "rule out luck (P = 0.1)"),
        (shuffled(99, 9) | {"interval": (0.5, 0.7)}, "do not show that the panel works"),
        ({"interval": (np.nan, np.nan)}, "do not show that the panel works"),
        ({"interval": (0.55, 0.9)}, "anything from 0.55 to 0.90"),
        ({"by_site": pd.DataFrame({"lower": [0.6, 0.4]}, ["a", "b"])}, "At 1 of the 2 sites (b)"),
        ({"by_site": pd.DataFrame({"lower": [0.6, 0.6]}, ["a", "b"])}, "rests on 2 sites"),
        ({"differences": pd.DataFrame({"lower": [-0.1]}, ["Random panels"])}, "picked at random"),
        ({"panel": pd.DataFrame({"chance_false": [0, 0.5, 1]})}, "about 1.5 are expected"),
    ],
)
def test_the_largest_doubt(sound, changes, largest):
    assert largest in study_doubts(replace(sound, **changes))[0]


def test_grave_warnings_are_known_by_their_present_words(reports):
    X, outcomes = cohort(0)
    is_case = (outcomes["classes"] != "_control").to_numpy()
    spoilt = X.copy()
    spoilt.iloc[is_case, 40:] = np.nan
    spoilt.iloc[1] = spoilt.iloc[0]
    with pytest.warns(UserWarning) as of_study:  # noqa: PT030
        run_study(spoilt, is_case, batch=is_case ^ (np.arange(N) % 10 == 0), progress=False, **QUICK)

    new = X.copy()
    new.iloc[: N // 2] += 1000
    model = reports["survival"].result.model
    new.loc[N - 1, model.features[1:]] = np.nan
    with pytest.warns(UserWarning) as of_validation:  # noqa: PT030
        validate_model(model, new, outcomes["survival"])

    said = " ".join(str(warning.message) for warning in [*of_study, *of_validation])
    assert [words for words in GRAVE_WARNINGS if words not in said] == []
