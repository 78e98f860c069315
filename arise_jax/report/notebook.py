"""Results as a notebook or a prompt shows them. This needs no extra."""

from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd

from arise_jax.report import answer
from arise_jax.report.doubts import mended, study_doubts, validation_doubts
from arise_jax.report.numbers import number, score, span
from arise_jax.support.wording import counted


def in_one_line(result: Any) -> str:
    return (
        f"<{type(result).__name__} of {counted(len(result.model.features), 'feature')}: {result.metric} "
        f"{result.estimate:z.3f}, 95% interval {result.interval[0]:z.3f} to {result.interval[1]:z.3f}>"
    )


def study_summary(result: Any) -> str:
    return _summary(result, answer.study_finding(result), study_doubts(result), result.panel)


def validation_summary(result: Any) -> str:
    return _summary(result, answer.validation_finding(result), validation_doubts(result), result.features)


def _summary(result: Any, finding: str, doubts: Sequence[str], features: pd.DataFrame) -> str:
    opening = {"Found": finding, "How well": answer.expectation(result), "Largest doubt": doubts[0]}
    lines = [*opening.items(), *(("Warning", warning) for warning in result.warnings if warning != doubts[0])]
    lines += [("Mended", message) for message in mended(result)]
    paragraphs = [f"<p><b>{label}.</b> {escape(text)}</p>" for label, text in lines]
    tables = [table.to_html(float_format=number, border=0) for table in (_scores(result), features)]
    # These classes keep MathJax from reading a name with dollar signs as a formula.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "".join([*paragraphs, *tables]) + "</div>"


def _scores(result: Any) -> pd.DataFrame:
    rows = {
        answer.metric_names(result)[metric]: (score(estimate, metric), span(limits, metric))
        for metric, estimate, *limits in result.scores.itertuples()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "95% interval"])
