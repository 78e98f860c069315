"""Writing a validation's report, tables and figures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from arise_jax.report.figures.catalogue import validation_figures
from arise_jax.report.page import validation_page
from arise_jax.report.results import ValidationResult
from arise_jax.support.errors import InputError, option
from arise_jax.workflows.folders import claimed, contents
from arise_jax.workflows.ownership import OwnedFolder, Results
from arise_jax.workflows.report_files import PAGE, require_report_extras, write_report

_TABLES = ("scores", "features", "predictions", "classes", "confusion", "decision_curve", "risk_groups", "calibration")


def write_validation(
    result: ValidationResult, folder: str | Path, *, overwrite: bool = False, notes: Sequence[str] = ()
) -> None:
    """Write report.html, the tables as TSV, and the figures as SVG and PDF. Needs the extra 'study'.

    If the writing fails, an earlier validation in the folder stays whole.

    Parameters
    ----------
    result : ValidationResult
        From `validate_model`.
    folder : str or Path
        A new or empty folder.
    overwrite : bool, default False
        Whether to accept another folder too, and replace a validation's files in it. Other files stay. A study's
        folder is never accepted, and a file that you made or changed, or that is an input, is never replaced.
    notes : list of str
        Lines for the report, such as the `notes` of `read_data`.
    """
    require_report_extras()
    with (
        claimed(Path(folder), result.settings["input_paths"], partial(_require_room, overwrite=overwrite)) as owned,
        owned.replacing(Results.REPORT, last=PAGE) as draft,
    ):
        pictures = validation_figures(result)
        write_report(draft, validation_page(result, pictures, notes), pictures, result, _TABLES)


def _require_room(folder: OwnedFolder, overwrite: bool) -> None:
    path = folder.path
    has_report_of_study = (path / "panel.tsv").exists() and (path / PAGE).exists()
    if has_report_of_study or "model.json" in folder.results(Results.REPORT):
        raise InputError(f"{path} holds a study, whose report would be lost. Choose another folder.")
    if contents(path) and not overwrite:
        raise InputError(
            f"{path} is not empty. Choose another folder, or replace a validation in it with {option('overwrite')}."
        )
    folder.require_free([PAGE], Results.REPORT)
