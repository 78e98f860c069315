"""Reports as HTML: each is one page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from arise_jax.extras import import_extra
from arise_jax.report import answer, names, numbers
from arise_jax.report.doubts import study_doubts, validation_doubts
from arise_jax.report.figures.drawing import Picture
from arise_jax.wording import METRIC_NAMES, counted

_WARNING = "Warning: "


def study_page(result: Any, pictures: Mapping[str, Picture], notes: Sequence[str]) -> str:
    selector = " ".join(repr(result.settings["selector"]).split())
    opening = {"finding": answer.study_finding(result), "doubts": study_doubts(result)}
    return _render("study.html", result, pictures, notes=notes, selector=selector, **opening)


def validation_page(result: Any, pictures: Mapping[str, Picture], notes: Sequence[str]) -> str:
    opening = {"finding": answer.validation_finding(result), "doubts": validation_doubts(result)}
    return _render("validation.html", result, pictures, notes=notes, **opening)


def _render(template: str, result: Any, pictures: Mapping[str, Picture], notes: Sequence[str], **more: Any) -> str:
    of_reading = [note.removeprefix(_WARNING) for note in notes if note.startswith(_WARNING)]
    page = _environment().get_template(template)
    return page.render(
        result=result,
        model=result.model,
        run=result.settings,
        pictures=pictures,
        notes=notes,
        warnings=[*(line[:1].upper() + line[1:] for line in of_reading), *result.warnings],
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
    environment.globals["METRIC_NAMES"] = METRIC_NAMES
    filters = (
        *(numbers.number, numbers.percent, numbers.amount, numbers.score, numbers.span),
        *(names.short_name, names.listed, names.stand_ins, names.with_short_lineages, counted, as_image),
    )
    environment.filters.update({function.__name__: function for function in filters})
    return environment


def as_image(svg: bytes) -> str:
    """In an image, nothing from the user's files can run."""
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
