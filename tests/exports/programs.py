"""Running the exports in the programs that they are for."""

import io
import os
import shutil
import subprocess

import openpyxl
import pandas as pd
import pytest

from arise_jax.io.exports import SCRIPT, WORKBOOK, export_files, workbook

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript")
needs_calc = pytest.mark.skipif(not shutil.which("localc"), reason="needs LibreOffice Calc")


def files_of(model, n_rows):
    """The workbook is made only as large as the test needs, since its size is most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbook, "N_SAMPLES", n_rows)
        patch.setattr(workbook, "_N_COLUMNS", 64)
        return export_files(model)


def pasted(content, plate):
    """The workbook with that table in place of what its sheet Plate held."""
    book = openpyxl.load_workbook(io.BytesIO(content))
    sheet = book["Plate"]
    sheet.delete_rows(1)
    for row, cells in enumerate([["sample", *plate.columns], *plate.itertuples()], start=1):
        for column, value in enumerate(cells, start=1):
            if isinstance(value, str):
                # A spreadsheet takes a pasted header of digits for a number.
                cell = sheet.cell(row, column, int(value) if value.isdigit() else value.replace("_x0", "_x005F_x0"))
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
            elif not pd.isna(value):
                sheet.cell(row, column, value)
    return book


def recalculated(books, folder):
    """Each workbook's sheets Results and Points side by side, as LibreOffice computes them."""
    paths = [folder / f"{number}-{WORKBOOK}" for number in range(len(books))]
    for book, path in zip(books.values(), paths, strict=True):
        book.save(path)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done", *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    tables = {}
    for name, path in zip(books, paths, strict=True):
        options = {"engine": "calamine", "index_col": 0, "dtype": object, "keep_default_na": False, "na_values": [""]}
        sheets = pd.read_excel(folder / "done" / path.name, ["Results", "Points"], **options)
        results, points = (sheet[sheet.index.notna()] for sheet in sheets.values())
        # Older releases of the reader leave this escape as it is.
        points = points.rename(columns=lambda heading: heading.replace("_x005F_", "_"))
        tables[name] = pd.concat([results, points], axis=1).fillna({"warning": ""})
    return tables


def rscript(*arguments, folder):
    """With no package attached, and in the plainest locale, where names that are not ASCII are hardest to match."""
    command = ["Rscript", "--vanilla", "--default-packages=base", *arguments]
    environment = os.environ | {"LC_ALL": "C", "R_ENABLE_JIT": "0"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=600)


def script_for(model, folder):
    (folder / SCRIPT).write_bytes(files_of(model, 1)[SCRIPT])
    return SCRIPT


def read_results(text, sep="\t"):
    table = pd.read_csv(io.StringIO(text), sep=sep, index_col=0, dtype=str, keep_default_na=False, na_values=[""])
    return table.fillna({"warning": ""}).map(lambda cell: cell.removeprefix("'"), na_action="ignore")
