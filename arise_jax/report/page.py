"""Results as HTML: the report, which is one page that needs no other file, and what a notebook shows."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from arise_jax.report.figures.catalogue import Picture
from arise_jax.report.opening import opening_of
from arise_jax.report.results import Result, StudyResult
from arise_jax.support.messages import (
    amount,
    counted,
    import_extra,
    in_words,
    number,
    percent,
    short_name,
    span,
    with_short_lineages,
)

if TYPE_CHECKING:
    from jinja2 import Environment


def report_page(result: Result, pictures: Mapping[str, Picture], notes: Sequence[str]) -> str:
    page = _environment().get_template("report.html")
    return page.render(
        result=result,
        model=result.model,
        run=result.settings,
        outcome=result.presentation,
        opening=opening_of(result),
        pictures=pictures,
        notes=notes,
    )


@cache
def _environment() -> "Environment":
    jinja2 = import_extra("jinja2", "study")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("arise_jax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    filters = (number, percent, amount, span, counted, short_name, in_words, with_short_lineages, as_image, repr)
    environment.filters.update({function.__name__: function for function in filters})
    environment.globals.update(number=number, percent=percent)
    return environment


def as_image(svg: bytes) -> str:
    """In an image, nothing from the user's files can run."""
    return "data:image/svg+xml;base64," + b64encode(svg).decode()


def notebook_summary(result: Result) -> str:
    """The opening, the scores and the panel. This needs no extra."""
    found, expectation, doubts, mended = opening_of(result)
    lines = [("Found", found), ("How well", expectation), ("Largest doubt", doubts[0])]
    lines += [("Warning", warning) for warning in result.warnings if warning != doubts[0]]
    lines += [("Mended", message) for message in mended]
    paragraphs = [f"<p><b>{label}.</b> {escape(text)}</p>" for label, text in lines]
    features = result.panel if isinstance(result, StudyResult) else result.features
    tables = [table.to_html(float_format=number, border=0) for table in (_scores(result), features)]
    # These classes keep MathJax from reading a name with dollar signs as a formula.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "".join([*paragraphs, *tables]) + "</div>"


def _scores(result: Result) -> pd.DataFrame:
    rows = {}
    for metric, estimate, *limits in result.scores.itertuples():
        title, _, style = result.presentation.metric(metric)
        rows[title] = style(estimate), span(limits, style)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "95% interval"])
