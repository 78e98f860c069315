"""From a function that draws to the files of a figure."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from arise_jax.report.names import short_names
from arise_jax.report.style import styled

FORMATS = ("svg", "pdf")
# In inches. A figure of this width can be read on a phone, and two stand side by side on a desk or on paper.
WIDTH = 4.0
# The text stays text in the SVG, and the files of one result are the same bytes each time.
_FILE_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "", "savefig.dpi": 200}


class Drawing(NamedTuple):
    draw: Callable[[Any, Any], None]
    """It gets an empty Matplotlib figure, and the result."""
    height: float = 3.5
    width: float = WIDTH


class Picture(NamedTuple):
    svg: bytes
    pdf: bytes
    width: float


def draw_all(drawings: Mapping[str, Drawing], result: Any) -> dict[str, Picture]:
    with styled() as pyplot, pyplot.rc_context(_FILE_STYLE), warnings.catch_warnings():
        # In the SVG, the viewer's fonts supply what Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        pictures = {}
        for name, drawing in drawings.items():
            figure = pyplot.Figure(figsize=(drawing.width, drawing.height))
            drawing.draw(figure, result)
            pictures[name] = _picture(figure)
    return pictures


def legend_below(figure: Any, handles: Sequence[Any], names: Sequence[object], longest: int = 30) -> None:
    """Outside the axes, where it hides no data."""
    labels = short_names(names, longest)
    n_columns = _legend_columns(labels)
    figure.legend(handles, labels, loc="outside lower center", ncols=n_columns, columnspacing=1, handletextpad=0.4)
    n_rows = -(-len(labels) // n_columns)
    figure.set_figheight(figure.get_figheight() + 0.19 * n_rows)


def _legend_columns(labels: Sequence[str]) -> int:
    letters_in_line, letters_for_handle = 56, 6
    return max(1, letters_in_line // (max(map(len, labels)) + letters_for_handle))


def _picture(figure: Any) -> Picture:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    # The layout is now settled, and is most of the work.
    figure.set_layout_engine("none")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(svg.getvalue(), pdf.getvalue(), figure.get_figwidth())
