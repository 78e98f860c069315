"""One small data set in every format and layout, with its sheet in another order."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest

from arise_jax import read_data

X = pd.DataFrame({"TP53": [1.5, 2, 0], "ID1": [4, np.nan, 6.25]}, pd.Index(["001", "01", "s3"], name="sample"))
Y = ["ko", "wt", "ko"]
SHEET = "kind,tube,age\nko, s3 ,50\nwt,01,\nko,001,61\n"
HEADER, TP53, ID1 = "001\t01\ts3", "1.5\t2\t0", "4\tNA\t6.25"
TEXTS = {
    "rows.csv": "tube,TP53,ID1,age\n001,1.5,4,1\n01,2,,2\ns3,0,6.25,3\n",
    "columns.tsv": f"gene\tsymbol\t{HEADER}\nTP53\ta\t{TP53}\nID1\tb\t{ID1}\n",
    "counts.txt": "# Program:featureCounts\n"
    "Geneid\tChr\tStart\tEnd\tStrand\tLength\tbam/001.bam\tbam/01.bam\tbam/s3.bam\n"
    f"TP53\t1;1\t5;7\t6;9\t+;+\t4\t{TP53}\nID1\t2\t5\t9\t-\t4\t{ID1}\n",
    "otu.txt": f"# QIIME table\n#OTU ID\t{HEADER}\ttaxonomy\nTP53\t{TP53}\tk__a;p__b\nID1\t{ID1}\tk__a;p__c\n",
    "old.gct": f"#1.2\n2\t3\nNAME\tDescription\t{HEADER}\nTP53\t7157\t{TP53}\nID1\t3397\t{ID1}\n",
    "new.gct": f"#1.3\n2\t3\t0\t1\nid\t{HEADER}\ndose\t1\t2\t3\nTP53\t{TP53}\nID1\t{ID1}\n",
    "geo.txt": f'!Series_title\t"t"\n!Sample_geo_accession\t{HEADER}\n'
    '!Sample_characteristics_ch1\t"state: ko"\t"a: 1"\t"state: ko"\n'
    f'!Sample_characteristics_ch1\t"a: 2"\t"state: wt"\t""\n'
    f'!series_matrix_table_begin\nID_REF\t{HEADER}\n"TP53"\t{TP53}\n'
    f'"ID1"\t{ID1}\n!series_matrix_table_end\n',
    "weka.arff": "@relation r\n@attribute tube string\n@attribute TP53 numeric\n@attribute ID1 real\n@data\n"
    "001,1.5,4\n01,2,?\ns3,0,6.25\n",
}
WRITERS = {
    "rows.xlsx": lambda file: X.to_excel(file, startrow=2),
    "columns.xlsx": lambda file: X.T.to_excel(file),
    "rows.parquet": X.to_parquet,
    "columns.parquet": X.T.to_parquet,
    "cells.h5ad": lambda file: anndata.AnnData(
        X.set_axis(X.index.astype(object)).set_axis(X.columns.astype(object), axis=1)
    ).write_h5ad(file),
}


@pytest.fixture
def write(tmp_path):
    def write(name, text=None):
        if name in WRITERS:
            WRITERS[name](tmp_path / name)
        else:
            (tmp_path / name).write_text(TEXTS[name] if text is None else text, "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", [*TEXTS, *WRITERS])
def test_every_format_joins_the_sheet(write, name):
    data = read_data(write(name), "kind", samples=write("sheet.csv", SHEET), covariates=["age"])
    pd.testing.assert_frame_equal(data.X, X, check_index_type=False)
    assert data.y.tolist() == Y
    np.testing.assert_array_equal(data.covariates["age"], [61, np.nan, 50])


def test_labels_from_geo_cls_and_names(write):
    assert read_data(write("geo.txt"), "state").y.tolist() == Y
    assert read_data(write("columns.tsv"), "state", samples=write("geo.txt")).y.tolist() == Y
    assert read_data(write("old.gct"), samples=write("a.cls", "3 2 1\n# ko wt\n0 1 0\n")).y.tolist() == Y
    assert read_data(write("n.csv", "gene,ko_1,wt_1,ko_2\na,1,2,3\n"), label_pattern="(ko|wt)_").y.tolist() == Y
    with pytest.raises(ValueError, match="unclear which"):
        read_data(write("old.gct"), samples=write("a.cls", "3 2 1\n# ko wt\n1 0 1\n"))


def test_maxquant(write):
    text = (
        "Protein IDs\tMajority protein IDs\tIntensity a1\tLFQ intensity a1\tLFQ intensity b1\tReverse\tid\n"
        "P1\tP1\t9\t1\t0\t\t0\nREV\tREV\t9\t5\t5\t+\t1\n"
    )
    data = read_data(write("groups.txt", text), columns="LFQ *", label_pattern=r" (\w)1", zeros_missing=True)
    np.testing.assert_array_equal(data.X, [[1], [np.nan]])
    assert any("1 row flagged" in note for note in data.notes)


def test_leftovers_are_named_and_samples_can_be_chosen(write):
    data = read_data(write("columns.tsv"), "kind", samples=write("sheet.csv", SHEET.replace("s3", "s4")))
    assert data.X.index.tolist() == ["001", "01"]
    assert data.notes[-2].endswith("not in the sheet: 's3'.")
    assert data.notes[-1].endswith("not in the matrix: 's4'.")
    files = {"matrix": write("rows.csv"), "label": "kind", "samples": write("sheet.csv", SHEET)}
    assert read_data(**files, classes=["ko"], drop_samples=["s*"]).X.index.tolist() == ["001"]


@pytest.mark.parametrize(
    ("matrix", "sheet", "message"),
    [
        (TEXTS["columns.tsv"], "id,kind\np,ko\nq,wt\n", r"No sample ID is in both.*'001'.*'p'.*`id`"),
        (TEXTS["columns.tsv"], SHEET + "wt,001,3\n", "'001' is repeated in the sample sheet, on line 4 and line 5"),
        (
            TEXTS["columns.tsv"].replace("\t01", "\t001"),
            SHEET,
            "'001' is repeated in the matrix, on column 3 and column 4",
        ),
        (TEXTS["columns.tsv"].replace("6.25", "low"), SHEET, "'ID1' must hold numbers, but has 'low' on column 5"),
        (TEXTS["columns.tsv"], SHEET.replace("wt", "KO"), "differ only in spelling"),
        (TEXTS["columns.tsv"], SHEET.replace("kind", "Kind"), "Did you mean 'Kind'"),
        ("x,1,2\n1,5,6\n2,7,9\n", "id,kind\n1,ko\n2,wt\n", "`samples_in`"),
        ("x,a,b\ng,5,6\n", "id,twin,kind\na,b,ko\nb,a,wt\n", "both hold the samples' IDs"),
    ],
)
def test_mistakes(write, matrix, sheet, message):
    with pytest.raises(ValueError, match=message):
        read_data(write("matrix.txt", matrix), "kind", samples=write("sheet.csv", sheet))


def test_row_numbers_in_both_files_are_not_taken_for_ids(write):
    matrix, sheet = (
        write("m.csv", ",name,g\n0,a,5\n1,b,7\n2,c,6\n"),
        write("s.csv", ",name,kind\n0,b,wt\n1,c,ko\n2,a,ko\n"),
    )
    assert read_data(matrix, "kind", samples=sheet).y.to_dict() == {"a": "ko", "b": "wt", "c": "ko"}


def test_repeated_ids_in_one_table_need_a_group(write):
    file = write("t.csv", "patient,kind,g\np1,a,5\np1,b,7\np2,a,6\n")
    with pytest.raises(ValueError, match=r"'p1' is repeated.*`group`"):
        read_data(file, "kind")
    assert read_data(file, "kind", group="patient").groups.tolist() == ["p1", "p1", "p2"]


def test_worksheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        X.to_excel(book, sheet_name="values")
        pd.DataFrame({"kind": Y}, X.index).to_excel(book, sheet_name="design")
    with pytest.raises(ValueError, match=r"'values', 'design'.*`sheet`"):
        read_data(tmp_path / "book.xlsx", "kind", samples=tmp_path / "book.xlsx")
    assert read_data(tmp_path / "book.xlsx", "kind", samples=tmp_path / "book.xlsx", sheet="values").y.tolist() == Y


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr("arise_jax.io.cells.text.MOST_BYTES", 5000)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"a,b\n" * 5000))
    with pytest.raises(ValueError, match="past the limit"):
        read_data(tmp_path / "big.csv.gz", "a")


@pytest.mark.parametrize("by_sheet", [True, False])
def test_a_sample_is_never_taken_for_the_features_names(by_sheet, tmp_path):
    (tmp_path / "sheet.csv").write_text("id,class\nko1,ko\nko2,ko\nwt1,wt\nwt2,wt\n")
    options = {"label": "class", "samples": tmp_path / "sheet.csv"} if by_sheet else {"label_pattern": "(ko|wt)"}
    (file := tmp_path / "counts.csv").write_text("ko1,ko2,wt1,wt2,gene\n5,2,8,4,TP53\n7,1,3,9,MYC\n")
    assert read_data(file, **options).X.to_dict("list") == {"TP53": [5, 2, 8, 4], "MYC": [7, 1, 3, 9]}
    file.write_text("ko1,ko2,wt1,wt2\n5,2,8,4\n7,1,3,9\n")
    with pytest.raises(ValueError, match="holds the sample 'ko1', and no column names the features"):
        read_data(file, **options)


def test_totals_and_unassigned_reads_are_no_features(tmp_path):
    rows = [f"{name},5,2,8,4" for name in ("TP53", "SUMO1", "__no_feature", "N_unmapped", "Total")]
    (file := tmp_path / "counts.csv").write_text("\n".join(["gene,ko1,ko2,wt1,wt2", *rows]))
    data = read_data(file, label_pattern="(ko|wt)")
    assert data.X.columns.tolist() == ["TP53", "SUMO1"]
    assert all(name in " ".join(data.notes) for name in ("'__no_feature', 'N_unmapped'", "'Total'"))


def test_repeated_patients_without_groups_are_found(tmp_path):
    (file := tmp_path / "table.csv").write_text("tube,Patient ID,class,g\na,A,x,1\nb,a,y,4\nc,B,x,2\nd,B,y,8\n")
    assert read_data(file, "class").groups.tolist() == list("AABB")
    assert read_data(file, "class", accept=["repeats"]).groups is None
