"""A study's report: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

from arise_jax.extras import import_extra


def render_page(result: Any, figures: Mapping[str, bytes], notes: Sequence[str]) -> str:
    jinja2 = import_extra("jinja2", "study")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("arise_jax.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = "{:.0%}".format
    environment.filters["number"] = lambda value: "–" if value != value else f"{value:z.2f}"
    # As images, in which nothing from the user's files can run.
    images = {name: "data:image/svg+xml;base64," + b64encode(svg).decode() for name, svg in figures.items()}
    selector = " ".join(repr(result.settings["selector"]).split())
    return environment.get_template("study.html").render(study=result, images=images, notes=notes, selector=selector)
