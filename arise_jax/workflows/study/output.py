"""Writing a study's report, tables, figures and model."""

from collections.abc import Sequence
from pathlib import Path

from arise_jax.errors import InputError, option
from arise_jax.io.models.storage import save_model
from arise_jax.report.figures.catalogue import STUDY_FIGURES, study_figures
from arise_jax.report.page import study_page
from arise_jax.workflows.folders import claimed, contents
from arise_jax.workflows.report_files import check_writable, file_names, replacing, write_report
from arise_jax.workflows.study.progress import Progress
from arise_jax.workflows.study.result import StudyResult

_TABLES = (
    *("panel", "scores", "classes", "confusion", "comparison", "differences", "by_size", "frequencies"),
    *("predictions", "permutations", "decision_curve", "added_value", "by_subgroup", "learning_curve"),
    *("risk_groups", "calibration", "overview", "by_site", "site_effects", "site_use", "by_block"),
)
_FILES = file_names(_TABLES, STUDY_FIGURES, ["model.skops", "model.json"])


def write_study(result: StudyResult, folder: str | Path, *, overwrite: bool = False, notes: Sequence[str] = ()) -> None:
    """Write report.html, model.json, the tables as TSV, and the figures as SVG and PDF. Needs the extra 'study'.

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
        Lines for the report, such as the `notes` of `read_data`.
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
    check_writable(folder, _FILES)


def write_files(result: StudyResult, folder: Path, notes: Sequence[str]) -> None:
    """Into a folder that the caller has claimed."""
    with replacing(folder, _FILES) as draft:
        save_model(result.model, draft / "model.json")
        pictures = study_figures(result)
        write_report(draft, study_page(result, pictures, notes), pictures, result, _TABLES)
