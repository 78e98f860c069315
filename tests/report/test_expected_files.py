"""A study knows its files before its work, so that one which is in the way stops it at once."""

import shutil

import pytest

from arise_jax import InputError, run_study
from arise_jax.evaluation.running import runner
from tests.report.conftest import _options
from tests.report.data import QUICK, cohort

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture
def start(monkeypatch):
    """Start one of the reports' studies. It must stop before its first job."""
    X, outcomes = cohort(0)
    monkeypatch.setattr(runner, "run_jobs", lambda *_: pytest.fail("The work has begun."))
    return lambda kind, **more: run_study(X, outcomes[kind], progress=False, **QUICK | _options(kind) | more)


@pytest.mark.parametrize("kind", ["classes", "survival", "continuous"])
def test_just_the_tables_and_figures_that_a_study_writes_are_in_its_way(reports, start, tmp_path, kind):
    by_kind = {name: {file.name for file in one.folder.glob("[!.]*.*")} for name, one in reports.items()}
    of_any_report = {name for names in by_kind.values() for name in names if not name.startswith("model.")}
    # Only the fitted model shows whether its sites have scorecards of their own.
    of_any_report.discard("points_by_site.tsv")
    written = by_kind[kind] & of_any_report
    for name in of_any_report:
        (tmp_path / name).write_text("mine")
    # The message names one file and five more, and counts the rest.
    with pytest.raises(InputError, match=f"is not on record.* and {len(written) - 6} more"):
        start(kind, out=tmp_path, overwrite=True)


def test_an_input_that_an_earlier_study_wrote_is_in_the_way(reports, start, tmp_path):
    folder = shutil.copytree(reports["survival"].folder, tmp_path / "copy")
    with pytest.raises(InputError, match=r"predictions\.tsv is an input of this run"):
        start("survival", out=folder, overwrite=True, input_files=[folder / "predictions.tsv"])
