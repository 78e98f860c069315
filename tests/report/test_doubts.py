from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arise_jax.report.opening import study_doubts, validation_doubts
from arise_jax.support.findings import Action, Code, Finding, findings_table, ranked

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture
def sound(reports):
    """A result with nothing against it."""
    result = reports["survival"].result
    return replace(
        result,
        interval=(0.7, 0.8),
        added_value=None,
        findings=findings_table(),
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


def test_the_doubts_about_a_validations_features(reports):
    features = pd.DataFrame({"effect": [0.3, -0.1, np.nan], "shift": [2, 0, np.nan], "missing": [0, 0, 1]}, list("abc"))
    result = replace(reports["validation"].result, features=features, warnings=[])
    missing, shifted, reversed_, _ = validation_doubts(result)
    assert "Most values of c are missing" in missing
    assert "For 1 of the panel's 3 features, the mean" in shifted
    assert "For 1 of the panel's 3 features, the link" in reversed_
    assert shifted not in validation_doubts(replace(result, settings=result.settings | {"standardised": True}))


def test_findings_are_ranked_by_their_gravity_among_the_other_doubts(sound):
    def finding(code, action=Action.DOUBTED):
        return Finding(Code(code), action, f"<{code}>")

    noticed = [*map(finding, ["outliers", "overall-level", "confounded"]), finding("qc-samples", Action.MENDED)]
    findings = findings_table(ranked([*noticed, finding("counts", Action.MENDED)], {Code.QC_SAMPLES}))
    doubts = study_doubts(replace(sound, findings=findings, interval=(0.5, 0.7)))
    openings = [
        "<qc-samples> The data were taken as",
        "<confounded>",
        "<overall-level>",
        "These data do not",
        "<outliers>",
    ]
    assert [doubt[: len(opening)] for doubt, opening in zip(doubts, openings, strict=False)] == openings
    assert not any("<counts>" in doubt for doubt in doubts)
