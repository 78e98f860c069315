"""Writing a validation's report, tables and figures."""

from collections.abc import Sequence
from pathlib import Path

from arise_jax.errors import InputError, option
from arise_jax.report.figures.catalogue import VALIDATION_FIGURES, validation_figures
from arise_jax.report.page import validation_page
from arise_jax.workflows.folders import claimed, contents
from arise_jax.workflows.report_files import check_writable, file_names, replacing, write_report
from arise_jax.workflows.validation.result import ValidationResult

_TABLES = ("scores", "features", "predictions", "classes", "confusion", "decision_curve", "risk_groups", "calibration")
_FILES = file_names(_TABLES, VALIDATION_FIGURES)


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
        folder is never accepted.
    notes : list of str
        Lines for the report, such as the `notes` of `read_data`.
    """
    folder = Path(folder)
    if (folder / "panel.tsv").exists() and (folder / "report.html").exists():
        raise InputError(f"{folder} holds a study, whose report would be lost. Choose another folder.")
    if contents(folder) and not overwrite:
        raise InputError(
            f"{folder} is not empty. Choose another folder, or replace a validation in it with {option('overwrite')}."
        )
    check_writable(folder, _FILES)
    with claimed(folder), replacing(folder, _FILES) as draft:
        pictures = validation_figures(result)
        write_report(draft, validation_page(result, pictures, notes), pictures, result, _TABLES)
