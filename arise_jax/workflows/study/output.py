"""Writing a study's folder."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from arise_jax.errors import InputError, option
from arise_jax.io.tables import to_tsv
from arise_jax.report.page import render_page
from arise_jax.report.study import study_figures
from arise_jax.workflows.study.result import StudyResult
from arise_jax.workflows.study.storage import save_model

_TABLES = ("panel", "classes", "confusion", "comparison", "by_size", "frequencies", "predictions", "permutations")


def check_folder(folder: Path, overwrite: bool) -> None:
    if folder.exists() and any(folder.iterdir()) and not overwrite:
        raise InputError(
            f"{folder} is not empty. Choose another folder, or replace a study in it with {option('overwrite')}."
        )


def write_study(result: StudyResult, folder: str | Path, *, overwrite: bool = False, notes: Sequence[str] = ()) -> None:
    """Write report.html, model.json, the tables as TSV and the figures as SVG. Needs the extra 'study'.

    A folder that is not empty is refused, unless `overwrite` allows those files to be replaced. `notes` appear in the
    report; `read_data` gives some.
    """
    check_folder(folder := Path(folder), overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    # Made aside first, so that a failure leaves an earlier study whole.
    with tempfile.TemporaryDirectory() as scratch:
        draft, figures = Path(scratch), study_figures(result)
        save_model(result.model, draft / "model.json")
        (draft / "report.html").write_text(render_page(result, figures, notes), "utf-8")
        for name, svg in figures.items():
            (draft / f"{name}.svg").write_bytes(svg)
        for name in _TABLES:
            (draft / f"{name}.tsv").write_bytes(
                to_tsv(getattr(result, name).reset_index(allow_duplicates=True)).encode()
            )
        (folder / "model.skops").unlink(missing_ok=True)
        for file in draft.iterdir():
            shutil.copyfile(file, folder / file.name)
