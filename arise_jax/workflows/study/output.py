"""Writing a study's report, tables, figures and model."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from arise_jax.compute.atomic import PARTIAL, written_atomically
from arise_jax.errors import InputError, option
from arise_jax.extras import import_extra
from arise_jax.io.models.storage import save_model
from arise_jax.io.tables import to_tsv
from arise_jax.report.page import render_page
from arise_jax.report.study import FIGURES, study_figures
from arise_jax.workflows.folders import claimed, contents
from arise_jax.workflows.study.progress import Progress
from arise_jax.workflows.study.result import StudyResult

_TABLES = (
    *("panel", "scores", "classes", "confusion", "comparison", "differences", "by_size", "frequencies"),
    *("predictions", "permutations", "decision_curve", "added_value", "by_subgroup", "learning_curve"),
    *("risk_groups", "calibration", "overview", "by_site", "site_effects", "site_use", "by_block"),
)
# The report is the last to arrive and the first to leave, so that a folder which has one is whole.
_FILES = (
    *(f"{name}.tsv" for name in _TABLES),
    *(f"{name}.svg" for name in FIGURES),
    "model.skops",
    "model.json",
    "report.html",
)


def write_study(result: StudyResult, folder: str | Path, *, overwrite: bool = False, notes: Sequence[str] = ()) -> None:
    """Write report.html, model.json, the tables as TSV and the figures as SVG. Needs the extra 'study'.

    If the writing fails, an earlier study in the folder stays whole.

    Parameters
    ----------
    result : StudyResult
        From `run_study`.
    folder : str or Path
        A new or empty folder, or the one that was this study's `out`.
    overwrite : bool, default False
        Whether to accept any other folder too, and replace a study's files in it. Other files stay.
    notes : list of str
        Lines for the end of the report, such as the `notes` of `read_data`.
    """
    folder = Path(folder)
    digest = result.settings.get("fingerprint")
    is_own = digest is not None and Progress.of(folder, digest).is_finished
    if contents(folder) and not (overwrite or is_own):
        raise InputError(
            f"{folder} is not empty. Choose another folder, or replace a study in it with {option('overwrite')}."
        )
    check_replaceable(folder)
    with claimed(folder):
        write_files(result, folder, notes)
        for progress in Progress.all_in(folder):
            if progress.is_finished and progress.path.name != digest:
                progress.remove()


def check_replaceable(folder: Path) -> None:
    """Whatever could stop the writing is tried before the long work."""
    import_extra("matplotlib", "study")
    import_extra("jinja2", "study")
    for name in _FILES:
        if (folder / name).is_dir():
            raise InputError(f"{folder / name} is a folder, where the study must write a file. Move it away.")


def write_files(result: StudyResult, folder: Path, notes: Sequence[str]) -> None:
    """Into a folder that the caller has claimed."""
    with tempfile.TemporaryDirectory(PARTIAL, ".", folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        _draft(result, new, notes)
        with ExitStack() as undo:
            for name in reversed(_FILES):
                _move(folder / name, old / name, undo)
            for name in _FILES:
                _move(new / name, folder / name, undo)
            undo.pop_all()


def _draft(result: StudyResult, folder: Path, notes: Sequence[str]) -> None:
    save_model(result.model, folder / "model.json")
    figures = study_figures(result)
    files = {f"{name}.svg": svg for name, svg in figures.items()}
    files["report.html"] = render_page(result, figures, notes).encode()
    for name in _TABLES:
        table = getattr(result, name)
        if table is not None and table.shape != (0, 0):
            files[f"{name}.tsv"] = to_tsv(table.reset_index(allow_duplicates=True)).encode()
    for name, content in files.items():
        with written_atomically(folder / name) as file:
            file.write(content)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    if source.exists():
        source.rename(target)
        undo.callback(target.rename, source)
