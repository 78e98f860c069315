"""Advice on a table's layout, its numbers and its features."""

import pandas as pd
import pytest

from tests.io.advice import Case

SHEET = "sample,group\nS1,a\nS2,a\nS3,b\nS4,b\n"
WIDE = "sample,group,ALB,CRP\nS1,a,1.5,7\nS2,a,2.5,{}\nS3,b,3.5,2\nS4,b,5.5,4\n"
BY_GROUP = {"label": "group"}


def has(**features):
    """Whether the data have just these features, with these values. None is a missing value."""
    return lambda data: data.X.reset_index(drop=True).equals(pd.DataFrame(features, dtype=float))


def two_worksheets(path):
    pytest.importorskip("python_calamine")
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        for name, values in {"raw": [9, 7, 8, 5], "clean": [4, 2, 3, 1]}.items():
            table = pd.DataFrame({"sample": ["S1", "S2", "S3", "S4"], "group": list("aabb"), "ALB": values})
            table.to_excel(book, sheet_name=name, index=False)


CASES = {
    "a word among numbers": Case(
        {"table.csv": WIDE.format("clotted")},
        BY_GROUP,
        "must hold numbers",
        {"missing": has(ALB=[1.5, 2.5, 3.5, 5.5], CRP=[7, None, 2, 4]), "drop": has(ALB=[1.5, 2.5, 3.5, 5.5])},
    ),
    "an open decimal mark": Case(
        {"table.txt": "sample¦group¦ALB\nS1¦a¦1,200\nS2¦a¦2,500\nS3¦b¦3,100\nS4¦b¦1,900\n"},
        BY_GROUP,
        "decimal mark or a thousands separator",
        {"decimal": has(ALB=[1.2, 2.5, 3.1, 1.9])},
    ),
    "an open orientation": Case(
        {"table.csv": "name,a1,b1\na2,1,5\nb2,3,2\n"},
        {"label_pattern": "([ab])"},
        "could be the rows",
        {"samples_in": has(a2=[1, 5], b2=[3, 2])},
        {"samples_in": "columns"},
    ),
    "bookkeeping": Case(
        {"table.csv": WIDE.format(9).replace("CRP", "plate")},
        BY_GROUP,
        "bookkeeping",
        {"keep": has(ALB=[1.5, 2.5, 3.5, 5.5], plate=[7, 9, 2, 4])},
        {"keep": ["plate"]},
    ),
    "two measures": Case(
        {
            "table.csv": "gene,"
            + ",".join(f"S{n}_count,S{n}_TPM" for n in range(1, 5))
            + "\nALB,5,.1,9,.2,7,.3,2,.4\n",
            "sheet.csv": SHEET,
        },
        BY_GROUP,
        "measure",
        {"measure": has(ALB=[5, 9, 7, 2]), "columns": has(ALB=[5, 9, 7, 2])},
    ),
    "two worksheets": Case(
        {"book.xlsx": two_worksheets},
        BY_GROUP,
        "has the worksheets",
        {"sheet samples_sheet": has(ALB=[4, 2, 3, 1])},
        {"sheet": "clean", "samples_sheet": None},
    ),
}
