"""Advice on a table's layout, its numbers and its features."""

import pandas as pd
import pytest

from tests.io.advice import Case

SHEET = "sample,group\nS1,a\nS2,a\nS3,b\nS4,b\n"
WIDE = "sample,group,ALB,CRP\nS1,a,1.5,7\nS2,a,2.5,{}\nS3,b,3.5,2\nS4,b,5.5,4\n"
LONG = "".join(f"S{n},{gene},{n * k},{n * n + k}\n" for n in range(1, 5) for k, gene in enumerate("ABC", 1))
TWICE = "".join(f"S{n // 2},{gene},{n + 1 + 4 * k},t{n}\n" for n in range(4) for k, gene in enumerate("AB"))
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
    "an unclear long table": Case(
        {"table.csv": "sample,gene,height,area\n" + LONG, "sheet.csv": SHEET},
        BY_GROUP,
        "looks like a long table",
        {"id feature_id measure samples_in": has(A=[1, 2, 3, 4], B=[2, 4, 6, 8], C=[3, 6, 9, 12])},
        {"samples_in": None},
    ),
    "one sample with two values": Case(
        {"table.csv": "sample,gene,value,area\n" + LONG + "S4,A,7,7\n", "sheet.csv": SHEET},
        BY_GROUP | {"feature_id": "gene", "measure": "value"},
        "has several values",
        {"drop_samples id feature_id": has(A=[1, 2, 3], B=[2, 4, 6], C=[3, 6, 9])},
        {"id": "sample", "feature_id": "gene"},
    ),
    "a class with two values is not to be dropped": Case(
        {"table.csv": "sample,gene,value,tube\n" + TWICE},
        {"id": "sample", "feature_id": "gene", "measure": "value"},
        "2 such samples",
        {"id feature_id": has(A=[1, 2, 3, 4], B=[5, 6, 7, 8])},
        {"id": "tube", "feature_id": "gene"},
    ),
    "MaxQuant's measures": Case(
        {
            "table.txt": "Protein IDs¦Majority protein IDs¦"
            + "¦".join(f"{measure} S{n}" for measure in ("iBAQ", "LFQ intensity") for n in range(1, 5))
            + "\nP1¦P1¦1¦1¦2¦2¦50¦0¦70¦20\n",
            "sheet.csv": SHEET,
        },
        BY_GROUP,
        "A MaxQuant table",
        {"columns zeros_missing": has(P1=[50, None, 70, 20])},
    ),
    "a column that the sheet has too": Case(
        {"table.csv": WIDE.format(9), "sheet.csv": "sample,group,CRP\nS1,a,7\nS2,a,9\nS3,b,2\nS4,b,4\n"},
        BY_GROUP,
        "which the sample sheet has too",
        {"keep": has(ALB=[1.5, 2.5, 3.5, 5.5], CRP=[7, 9, 2, 4])},
        {"keep": ["CRP"]},
    ),
    "symbols that became dates": Case(
        {"table.csv": "gene,probe,S1,S2,S3,S4\n1-Mar,p1,5,9,7,2\nALB,p2,3,1,8,4\n", "sheet.csv": SHEET},
        BY_GROUP,
        "with a date for a name",
        {"feature_id": has(p1=[5, 9, 7, 2], p2=[3, 1, 8, 4])},
        {"feature_id": "probe"},
    ),
    "a folder with two measures": Case(
        {f"files/S{n}.txt": f"gene¦first¦second\nALB¦{n * n}¦0.5\nCRP¦{9 - n}¦1.5\n" for n in range(1, 5)}
        | {"sheet.csv": SHEET},
        BY_GROUP,
        "has several measures",
        {"measure": has(ALB=[1, 4, 9, 16], CRP=[8, 7, 6, 5])},
    ),
    "two worksheets": Case(
        {"book.xlsx": two_worksheets},
        BY_GROUP,
        "has the worksheets",
        {"sheet samples_sheet": has(ALB=[4, 2, 3, 1])},
        {"sheet": "clean", "samples_sheet": None},
    ),
}
