"""The reasons to doubt a result, as sentences with the gravest first. The first ends a report's opening."""

from collections.abc import Iterator
from typing import Any

from arise_jax.report.names import listed
from arise_jax.report.numbers import number, percent, span
from arise_jax.support.findings import Code
from arise_jax.support.wording import counted

_LEVEL = 0.05
_LEAST_STABILITY = 0.5
# The share of the way from chance to a perfect score that an interval may span and still say much.
_WIDEST_INTERVAL = 0.5
_LARGEST_SHIFT = 1.0

# From this code on, a finding is less grave than what the scores themselves show.
_SLIGHT = list(Code)[list(Code).index(Code.UNKNOWN_CLASS) :]


def study_doubts(result: Any) -> list[str]:
    """There is always one."""
    of_scores = (_near_chance, _shuffles, _clinical, _sites, _false_markers, _wide, _one_of_many)
    doubts = [doubt for check in (_grave_findings, *of_scores, _slight_findings) for doubt in check(result)]
    if result.by_site is None:
        return [*doubts, "The panel has not been tested on an outside cohort, where most panels do worse."]
    n_sites = counted(len(result.by_site), "site")
    return [*doubts, f"The estimate rests on {n_sites}, and the next one may differ from them all."]


def validation_doubts(result: Any) -> list[str]:
    """There is always one."""
    checks = (_grave_findings, _near_chance, _absent_classes, _changed_features, _wide, _slight_findings)
    doubts = [doubt for check in checks for doubt in check(result)]
    return [*doubts, "This is one cohort, and another population or laboratory may give another result."]


def _near_chance(result: Any) -> Iterator[str]:
    if not result.interval[0] > result.chance:
        yield "These data do not show that the panel works, since its interval does not lie above chance."


def _shuffles(result: Any) -> Iterator[str]:
    # With few shuffles P is large even if none did as well, and that is no reason for doubt.
    least = 1 / (1 + len(result.permutations))
    if result.p_value is not None and result.p_value > max(_LEVEL, least):
        yield f"Shuffled outcomes did as well too often to rule out luck (P = {result.p_value:.3g})."


def _grave_findings(result: Any) -> Iterator[str]:
    """What the user has accepted leads the table, and so the report."""
    doubted = result.findings.query("action == 'doubted'")
    yield from doubted.loc[doubted["accepted"] | ~doubted["code"].isin(_SLIGHT), "message"]


def _slight_findings(result: Any) -> Iterator[str]:
    doubted = result.findings.query("action == 'doubted'")
    yield from doubted.loc[~doubted["accepted"] & doubted["code"].isin(_SLIGHT), "message"]


def mended(result: Any) -> list[str]:
    return result.findings.query("action == 'mended'")["message"].tolist()


def _clinical(result: Any) -> Iterator[str]:
    if result.added_value is not None and not result.added_value.at["gain", "lower"] > 0:
        yield f"These data do not show that the panel adds anything to {listed(result.model.clinical_names)}."


def _sites(result: Any) -> Iterator[str]:
    if result.by_site is None:
        return
    unproven = result.by_site.index[result.by_site["lower"] <= result.chance]
    if len(unproven):
        yield (
            f"At {len(unproven)} of the {len(result.by_site)} sites ({listed(unproven)}), the panel was not clearly "
            "better than chance."
        )


def _false_markers(result: Any) -> Iterator[str]:
    if result.expected_false >= len(result.panel) / 3:
        yield (
            f"Of the panel's {counted(len(result.panel), 'feature')}, about {number(result.expected_false, 1)} are "
            "expected to have no real link to the outcome."
        )


def _wide(result: Any) -> Iterator[str]:
    lower, upper = result.interval
    if upper - lower > _WIDEST_INTERVAL * (1 - result.chance):
        yield f"The estimate is not precise: anything from {span((lower, upper), result.metric)} fits the data."


def _one_of_many(result: Any) -> Iterator[str]:
    if result.differences["lower"].get("Random panels", 1) <= 0:
        yield "The panel was not clearly better than features picked at random, so these ones may be nothing special."
    if result.comparison["stability"].iloc[0] < _LEAST_STABILITY:
        yield (
            "Other samples would give a rather different panel: on average, its features were chosen in "
            f"{percent(result.panel['frequency'].mean())} of the folds."
        )


def _absent_classes(result: Any) -> Iterator[str]:
    if result.model.outcome == "classes" and not result.classes["samples"].all():
        absent = result.classes.index[result.classes["samples"] == 0]
        yield f"This cohort has no sample of class {listed(absent)}, so the scores are for the other classes alone."


def _changed_features(result: Any) -> Iterator[str]:
    features = result.features
    of_all = f"of the panel's {counted(len(features), 'feature')}"
    unmeasured = features.index[features["missing"] > 0.5]
    if len(unmeasured):
        yield f"Most values of {listed(unmeasured)} are missing here, so this does not test the whole panel."
    n_shifted = int((features["shift"].abs() > _LARGEST_SHIFT).sum())
    if n_shifted and not result.settings["standardised"]:
        yield (
            f"For {n_shifted} {of_all}, the mean here is over a standard deviation from that in training, so the "
            "predictions may be too high or too low throughout."
        )
    n_reversed = int((features["effect"] < 0).sum())
    if n_reversed:
        yield f"For {n_reversed} {of_all}, the link to the outcome goes the other way here than in training."
