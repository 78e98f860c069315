"""Writing a study's report, tables, figures and model."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from arise_jax.data.outcomes.presentation import Occasion
from arise_jax.io.models.storage import DIGESTS, save_model
from arise_jax.report.figures.catalogue import OF_STUDIES, picture_files
from arise_jax.report.results import StudyResult
from arise_jax.support.errors import InputError, option
from arise_jax.workflows.folders import FOLDS_ARE_KEPT, OwnedFolder, Results, claimed, contents
from arise_jax.workflows.report_files import FINDINGS, PAGE, require_report_extras, write_report
from arise_jax.workflows.study.analysis import Analysis
from arise_jax.workflows.study.progress import Progress

_MODEL = "model.json"
_TABLES = (
    *("panel", "scores", "comparison", "differences", "by_size", "frequencies", "predictions", "permutations"),
    *("overview", "by_site", "site_effects", "site_use", "added_value", "by_subgroup", "by_block", "learning_curve"),
)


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
        Whether to accept any other folder too, and replace a study's files in it. Other files stay. A file that you
        made or changed, or that is an input, is never replaced.
    notes : list of str
        Lines for the report, such as the `notes` of `read_data`.
    """
    require_report_extras()
    digest = result.settings["fingerprint"]

    def require_room(owned: OwnedFolder) -> None:
        is_own = digest is not None and Progress(owned, digest).is_finished
        if contents(owned.path) and not (overwrite or is_own):
            raise InputError(
                f"{folder} is not empty. Choose another folder, or replace a study in it with {option('overwrite')}."
            )
        owned.require_free([PAGE, _MODEL], Results.REPORT)

    with claimed(Path(folder), result.settings["input_paths"], require_room) as owned:
        _publish(result, owned, notes)
        for progress in Progress.all_in(owned):
            if progress.is_finished and progress.digest != digest:
                progress.remove()


def write_files(result: StudyResult, folder: Path, notes: Sequence[str]) -> None:
    """Write the results into the folder that the study has claimed, and that holds its folds."""
    owned = OwnedFolder(folder, result.settings["input_paths"])
    _publish(result, owned, notes, reassurance=FOLDS_ARE_KEPT)


def expected_files(analysis: Analysis) -> list[str]:
    """The files that this study is known to need before it runs. Any other is checked when it is written."""
    cohort, shown = analysis.cohort, analysis.cohort.outcome.presentation(Occasion())
    # Every study makes the tables and figures that are not named here.
    is_made = {
        **dict.fromkeys(["by_site", "site_effects", "pca_by_site"], cohort.sites is not None),
        "site_use": analysis.methods.trains_within_sites,
        "added_value": not cohort.clinical.empty,
        "by_subgroup": cohort.subgroups is not None,
        "by_block": bool(cohort.assay.blocks),
        "learning_curve": bool(analysis.jobs.by_share),
        "pca_by_batch": cohort.batches is not None,
        # A minimum is NaN if any value is, and needs no copy of the matrix.
        "gaps": bool(np.isnan(cohort.X.min())),
    }
    tables = [f"{name}.tsv" for name in (*_TABLES, *shown.tables) if is_made.get(name, True)]
    figures = [picture_files(name) for name in (*OF_STUDIES, *shown.figures) if is_made.get(name, True)]
    return [PAGE, *tables, FINDINGS, *chain(*figures), _MODEL, f"model.{DIGESTS}"]


def _publish(result: StudyResult, folder: OwnedFolder, notes: Sequence[str], reassurance: str = "") -> None:
    with folder.replacing(Results.REPORT, last=PAGE, reassurance=reassurance) as draft:
        save_model(result.model, draft / _MODEL)
        write_report(draft, result, notes)
