import json
import zipfile

import anndata
import biom
import h5py
import numpy as np
import pandas as pd
import pytest

from arise_jax import InputError, read_data

X = pd.DataFrame({"ALB": [5.0, 2, 0, 4], "CRP": [7.0, 1, 3, 9]}, ["S1", "S2", "S3", "S4"])
VALUES = X.to_dict("list")


def write_biom(file):
    table = biom.Table(X.to_numpy().T, list(X), list(X.index), sample_metadata=[{"site": site} for site in "xyxy"])
    with h5py.File(file, "w") as hdf5:
        table.to_hdf5(hdf5, "test")
    return table


def test_biom_and_qiime_artifacts(tmp_path, monkeypatch):
    table = write_biom(tmp_path / "hdf5.biom")
    (tmp_path / "json.biom").write_text(table.to_json("test"))
    with zipfile.ZipFile(tmp_path / "table.qza", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "hdf5.biom", "uuid/data/feature-table.biom")
    for name in ("hdf5.biom", "json.biom", "table.qza"):
        data = read_data(tmp_path / name, "site")
        assert (data.X.to_dict("list"), data.y.tolist()) == (VALUES, list("xyxy"))
    with monkeypatch.context() as patch:
        patch.setattr("arise_jax.io.cells.text.MOST_BYTES", (tmp_path / "table.qza").stat().st_size)
        with pytest.raises(InputError, match="past the limit"):
            read_data(tmp_path / "table.qza", "site")
    monkeypatch.setattr("arise_jax.io.cells.text.MOST_CELLS", 7)
    for name in ("hdf5.biom", "json.biom", "table.qza"):
        with pytest.raises(InputError, match="past the limit"):
            read_data(tmp_path / name, "site")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.biom", "a,b\n1,2\n", "cannot be read as BIOM"),
        ("a.biom", json.dumps({"rows": []}), "cannot be read as BIOM"),
        ("a.qza", "a,b\n1,2\n", "cannot be read as a QIIME 2 artifact"),
        ("a.h5ad", "a,b\n1,2\n", "cannot be read as AnnData"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(saved, name, text, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(text, name), "a")


def test_an_artifact_of_another_type(tmp_path):
    with zipfile.ZipFile(tmp_path / "tree.qza", "w") as archive:
        archive.writestr("uuid/data/tree.nwk", "(a,b);")
    with pytest.raises(InputError, match="holds no feature table"):
        read_data(tmp_path / "tree.qza", "a")


@pytest.mark.parametrize("null_x", [False, True])
def test_anndatas_layers(null_x, with_sheet, tmp_path):
    samples, features = (pd.DataFrame(index=names.astype(object)) for names in (X.index, X.columns))
    anndata.AnnData(obs=samples, var=features, layers={"counts": X.to_numpy()}).write_h5ad(tmp_path / "a.h5ad")
    if null_x:
        with h5py.File(tmp_path / "a.h5ad", "a") as file:
            anndata.io.write_elem(file, "X", None)
    with pytest.raises(InputError, match=r"no matrix X.*measure='counts'"):
        with_sheet(tmp_path / "a.h5ad")
    assert with_sheet(tmp_path / "a.h5ad", measure="counts").X.to_dict("list") == VALUES


FOLDERS = {
    "HTSeq": ("{}.counts.txt", "CRP¦{CRP}\nALB¦{ALB}\n__no_feature¦9\n", {}),
    "Salmon": ("{}/quant.sf", "Name¦Length¦TPM¦NumReads\nALB¦9¦1¦{ALB}\nCRP¦8¦2¦{CRP}\n", {}),
    "featureCounts": ("{}.txt", "# Program\nGeneid¦Chr¦Length¦a.bam\nALB¦1¦9¦{ALB}\nCRP¦2¦8¦{CRP}\n", {}),
    "STAR": ("{}_ReadsPerGene.out.tab", "N_unmapped¦9¦9¦9\nALB¦1¦1¦{ALB}\nCRP¦1¦1¦{CRP}\n", {"measure": "reverse"}),
}


@pytest.mark.parametrize("tool", FOLDERS)
def test_a_folder_of_counts(saved, with_sheet, tmp_path, tool):
    name, text, options = FOLDERS[tool]
    for sample, values in X.iterrows():
        saved(text.format(**values), name.format(sample))
    saved("These are my counts.\n", "README.txt")
    data = with_sheet(tmp_path, **options)
    assert (data.X.to_dict("list"), data.X.index.tolist()) == (VALUES, X.index.tolist())
    assert "another spelling" not in " ".join(data.notes)
    if options:
        with pytest.raises(InputError, match="several measures: 'unstranded', 'forward', 'reverse'"):
            with_sheet(tmp_path)


def test_a_folders_features_go_by_name(saved, with_sheet, tmp_path):
    saved("ALB¦5\nCRP¦7\n", "S1.txt")
    saved("CRP¦1\nALB¦2\nIL6¦3\n", "S2.txt")
    data = with_sheet(tmp_path)
    np.testing.assert_array_equal(data.X, [[5, 7, np.nan], [2, 1, 3]])
    assert [finding.code for finding in data.findings] == ["uneven-files"]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_typed_numbers_stay_as_they_are(tmp_path, suffix):
    frame = pd.DataFrame({"kind": ["x", "y"], "typed": [1.234, -999], "written": ["3,5", "0,25"]})
    file = tmp_path / f"table{suffix}"
    (frame.to_excel if suffix == ".xlsx" else frame.to_parquet)(file, index=False)
    np.testing.assert_array_equal(read_data(file, "kind", missing=["-999"]).X, [[1.234, 3.5], [np.nan, 0.25]])


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(101, 105), pd.RangeIndex(4, name="tube"), pd.RangeIndex(4), pd.Index(2**60 + np.arange(4))]
)
def test_parquets_index_names_the_samples(with_sheet, tmp_path, index):
    X.set_axis(index).to_parquet(tmp_path / "a.parquet")
    sheet = "tube,group\n" + "".join(f"{one},{label}\n" for one, label in zip(index[::-1], "aabb", strict=True))
    data = with_sheet(tmp_path / "a.parquet", sheet)
    assert (data.X.to_dict("list"), data.y.tolist()) == (VALUES, list("bbaa"))


def test_arffs_integers_and_dates(saved):
    text = "@relation r\n@attribute 'a b' INTEGER\n@attribute day date 'yyyy-MM-dd'\n@attribute kind {x,y}\n@data\n"
    data = read_data(saved(text + "1.5,2020-01-01,x\n3,2020-01-02,y\n", "a.arff"), "kind")
    assert data.X.to_dict("list") == {"a b": [1.5, 3]}
