"""Public files, with their bytes as published."""

import pytest

from arise_jax import read_data
from tests.data import shared_file

QIIME = {"Feces": 4, "Freshwater": 2, "Freshwater (creek)": 3, "Mock": 3, "Ocean": 3, "Sediment (estuary)": 3}
FILES = {
    "GSE51280_series_matrix.txt.gz": ({"label": "pam50_call"}, 24, 123, {"Basal": 19, "Her2": 2, "Normal": 3}, 29),
    "gct12_Leukemia_hgu95av2.gct": ({"samples": "gct12_Leukemia.cls"}, 48, 12564, {"ALL": 24, "AML": 24}, 0),
    "gct13_p100.gct": ({"label": "pert_iname"}, 96, 96, {"DMSO": 3}, 1),
    "featurecounts_yeast.txt": ({"label_pattern": "(mutant|wildtype)"}, 12, 5292, {"mutant": 6, "wildtype": 6}, 0),
    "GSE96870_counts_cerebellum.csv": (
        {"samples": "GSE96870_coldata_cerebellum.csv", "label": "time"},
        22,
        41786,
        {"Day0": 7, "Day4": 8, "Day8": 7},
        0,
    ),
    "r_writetable_ST000291_features.csv": (
        {"samples": "r_writetable_ST000291_metadata.csv", "label": "Treatment"},
        45,
        1541,
        {"Apple": 15, "Baseline": 15},
        8190,
    ),
    "r_writetable_counts.rpkm": (
        {"samples": "r_writetable_mouse_exp_design.csv", "label": "genotype"},
        12,
        38828,
        {"KO": 6, "Wt": 6},
        0,
    ),
    "metaboanalyst_rows_cachexia.csv": ({"label": "Muscle loss"}, 77, 63, {"cachexic": 47, "control": 30}, 0),
    "metaboanalyst_cols_ST000002.csv": ({"label": "Groups"}, 12, 142, {"After": 6, "Before": 6}, 0),
    "maxquant_proteinGroups.txt": (
        {"columns": "LFQ intensity *", "label_pattern": "(AC|UT)"},
        10,
        882 - 109,
        {"AC": 5, "UT": 5},
        0,
    ),
    "qiime_GP_otu_table.txt.gz": ({"samples": "qiime_GP_map.txt", "label": "SampleType"}, 26, 500, QIIME, 0),
    "pbmc68k_reduced.h5ad": ({"label": "bulk_labels"}, 700, 765, {"Dendritic": 240}, 0),
    "GastricCancer_NMR.xlsx": ({"label": "Class"}, 140, 149, {"BN": 40, "GC": 43, "HE": 40, "QC": 17}, 1069),
    "semicolon_deccomma_Data2HM.csv": (
        {"samples": "semicolon_targets.csv", "label": "grupos"},
        8,
        219,
        {"Induced": 4, "WT": 4},
        0,
    ),
    "SRBCT.arff": ({"label": "class"}, 83, 2308, {0: 29, 1: 25, 2: 11, 3: 18}, 0),
}


def read(name, folder="formats", **options):
    sheet = {"samples": shared_file(f"data/{folder}/{options['samples']}")} if "samples" in options else {}
    return read_data(shared_file(f"data/{folder}/{name}"), **options | sheet)


@pytest.mark.filterwarnings("ignore:::anndata", "ignore::FutureWarning", "ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", FILES)
def test_reads_as_its_source_describes(name):
    options, n_samples, n_features, sizes, n_missing = FILES[name]
    data = read(name, **options)
    assert data.X.shape == (n_samples, n_features)
    assert sizes.items() <= data.y.value_counts().to_dict().items()
    assert data.X.isna().to_numpy().sum() == n_missing


def test_the_rest_get_their_message():
    with pytest.raises(ValueError, match=r"empty table.*supplementary"):
        read("GSE99709_series_matrix.txt.gz", label="title")
    with pytest.raises(ValueError, match=r"columns='LFQ intensity \*'"):
        read("maxquant_proteinGroups.txt", label_pattern="(AC|UT)")


DIANN = {"samples": "diann_samples.txt", "label": "group"}
EXPORTS = {
    "biocrates.xlsx": ({"label": "Tissue", "drop_unknown": True}, (72, 862), "C0", 203),
    "diann_pg_matrix.tsv": (DIANN, (6, 12261), "A0A024RBG1", 2.15687e6),
    "diann_report.tsv": (DIANN, (6, 72), "P36578", 1.91008e8),
    "fragpipe_combined_protein.tsv": (
        {"samples": "maxquant_samples.txt", "label": "group"},
        (9, 453 - 37),
        "sp|A2A791|ZMYM4_MOUSE",
        39356256,
    ),
    "hdf5.biom": ({"label": "BODY_SITE"}, (6, 5), "GG_OTU_2", 5),
    "json.biom": ({"label": "BODY_SITE"}, (6, 5), "GG_OTU_2", 5),
    "meth_GSE46573_test.txt": (
        {"label_pattern": "(CD|Placenta|Pancreas|Sperm|Buccal)", "measure": "Methylated Signal"},
        (22, 200),
        "cg00050873",
        9366,
    ),
    "nanostring_counts.txt": ({"samples": "nanostring_strain.txt", "label": "strain1"}, (25, 54), "Ahrr", 10),
    "olink_long.csv.gz": ({"label": "Treatment"}, (156, 184), "CHL1", 12.956143),
    "olink_wide.xlsx": ({"samples": "olink_meta.csv", "label": "Treatment"}, (156, 184), "CHL1", 12.956143),
    "somascan.adat": ({"label": "Sex"}, (9, 4979), "10000-28", 476.5),
    "spectronaut_pivot.tsv": ({"label_pattern": "_(A|B)_0"}, (6, 200), "P38738", 496.65643),
    "table.qza": (
        {"samples": "q2_metadata.tsv", "label": "donor_status"},
        (48, 287),
        "04c8be5a3a6ba2d70446812e99318905",
        64,
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_of_instruments(name):
    options, shape, feature, first_value = EXPORTS[name]
    X = read(name, "exports", **options).X
    assert X.shape == shape
    assert X[feature].iloc[0] == pytest.approx(first_value)
