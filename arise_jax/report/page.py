"""Reports as HTML: each is one page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from arise_jax.report import answer, names, numbers
from arise_jax.report.doubts import mended, study_doubts, validation_doubts
from arise_jax.report.figures.drawing import Picture
from arise_jax.support.errors import import_extra
from arise_jax.support.wording import counted


def study_page(result: Any, pictures: Mapping[str, Picture], notes: Sequence[str]) -> str:
    selector = " ".join(repr(result.settings["selector"]).split())
    finding = answer.study_finding(result)
    return _render("study.html", result, pictures, notes, study_doubts(result), finding=finding, selector=selector)


def validation_page(result: Any, pictures: Mapping[str, Picture], notes: Sequence[str]) -> str:
    finding = answer.validation_finding(result)
    return _render("validation.html", result, pictures, notes, validation_doubts(result), finding=finding)


def _render(
    template: str, result: Any, pictures: Mapping[str, Picture], notes: Sequence[str], doubts: list[str], **more: Any
) -> str:
    page = _environment().get_template(template)
    return page.render(
        result=result,
        model=result.model,
        run=result.settings,
        pictures=pictures,
        notes=notes,
        doubts=doubts,
        warnings=[warning for warning in result.warnings if warning not in doubts],
        mended=mended(result),
        knows_positive=answer.knows_positive(result),
        METRIC_NAMES=answer.metric_names(result),
        outcome_name=answer.outcome_name(result),
        task=answer.task(result),
        expectation=answer.expectation(result),
        **more,
    )


@cache
def _environment() -> Any:
    jinja2 = import_extra("jinja2", "study")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("arise_jax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    filters = (
        *(numbers.number, numbers.percent, numbers.amount, numbers.score, numbers.span),
        *(names.short_name, names.listed, names.stand_ins, names.with_short_lineages, counted, as_image),
    )
    environment.filters.update({function.__name__: function for function in filters})
    return environment


def as_image(svg: bytes) -> str:
    """In an image, nothing from the user's files can run."""
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
