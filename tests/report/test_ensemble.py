import io
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest

from arise_jax import report
from arise_jax.ensemble import choose_ensemble
from tests.ensemble.test_choice import CANDIDATES, FOLDS, Y

NAME = r"_$\nope$"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "plot", [report.plot_pareto_layers, report.plot_diversity, report.plot_roc, report.plot_calibration]
)
def test_names_stay_text(plot, n_classes):
    rng, y = np.random.default_rng(0), np.array(["A", NAME, "c"])[np.arange(30) % n_classes]
    pool = {name: rng.dirichlet(np.ones(n_classes), 30) for name in ["a", NAME, "c"]}
    with plt.rc_context({"svg.fonttype": "none"}):
        plot(choose_ensemble(pool, y, np.arange(30) % 5)).figure.savefig(svg := io.StringIO(), format="svg")
    assert NAME in svg.getvalue()


def test_the_roc_marks_the_threshold():
    ax = report.plot_roc(choose_ensemble(CANDIDATES, Y, FOLDS, max_members=2))
    assert ax.lines[1].get_xydata().tolist() == [[0, 0.75]]


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="extra 'plots'"):
        report.plot_roc(choose_ensemble(CANDIDATES, Y, FOLDS))
    monkeypatch.undo()
