"""Two features in four samples, as each maker writes them and as people then save them."""

import csv
import io

import numpy as np
import openpyxl
import pytest

from arise_jax import InputError, read_data
from arise_jax.data.audit.measures import two_measures, two_scales

VALUES = {"ALB": [5.5, 2, 8, 4], "CRP": [7, 1.25, 3, 9]}
SAMPLES = ["S1", "S2", "S3", "S4"]
NAMES, ALB, CRP, OTHER = "S1¦S2¦S3¦S4", "5.5¦2¦8¦4", "7¦1.25¦3¦9", "6¦6¦1¦2"
ROWS = list(zip(SAMPLES, *VALUES.values(), strict=True))
CELLS = [(sample, name, values[row]) for row, sample in enumerate(SAMPLES) for name, values in VALUES.items()]


def each(template):
    return "¦".join(template.format(sample) for sample in SAMPLES)


def lines(template, rows):
    return "".join(template.format(*row) + "\n" for row in rows)


EXPORTS = {
    "GenomeStudio": f"[Header]\nBSGX Version¦1\nIndex¦TargetID¦{each('{}.Detection Pval')}¦{each('{}.AVG_Beta')}¦"
    f"{each('{}.Intensity')}¦CHR\n1¦ALB¦{OTHER}¦{ALB}¦{OTHER}¦4\n2¦CRP¦{OTHER}¦{CRP}¦{OTHER}¦X\n",
    "GEO's raw table": f"ID_REF¦{each('{}¦Detection Pval')}\nALB¦5.5¦0¦2¦0¦8¦0¦4¦0\nCRP¦7¦0¦1.25¦0¦3¦0¦9¦0.1\n",
    "values and P values": f"probe¦{NAMES}¦{each('{}_p.value')}\nALB¦{ALB}¦{OTHER}\nCRP¦{CRP}¦{OTHER}\n",
    "MZmine": f"row¦row m/z¦name¦{each('{}.mzML Peak area')}\n4¦101.1¦ALB¦{ALB}\n9¦88.2¦CRP¦{CRP}\n",
    "FragPipe": f"Protein¦Protein Probability¦{each('{} Spectral Count')}¦{each('{} Intensity')}¦"
    f"{each('{} MaxLFQ Intensity')}\nALB¦1¦{OTHER}¦{OTHER}¦{ALB}\ncontam_K¦1¦{OTHER}¦{OTHER}¦{OTHER}\n"
    f"CRP¦0.9¦{OTHER}¦{OTHER}¦{CRP}\n",
    "Perseus": f"Protein¦{NAMES}¦Decoy¦Potential contaminant\nALB¦{ALB}¦¦\nD¦{OTHER}¦+¦\nK¦{OTHER}¦¦+\nCRP¦{CRP}¦¦\n",
    "DIA-NN matrix": f"Protein.Group¦Protein.Names¦Genes¦First.Protein.Description¦N.Sequences¦{each('/a/{}.d')}\n"
    f"ALB¦a¦b¦¦3¦{ALB}\nCRP¦c¦d¦¦5¦{CRP}\n",
    "DIA-NN report": "Run¦Protein.Group¦PG.MaxLFQ¦Precursor.Id¦Precursor.Quantity\n"
    + lines("{0}¦{1}¦{2}¦{1}K2¦5\n{0}¦{1}¦{2}¦{1}K3¦6", CELLS),
    "Spectronaut pivot": f"PG.Qvalue¦PG.ProteinGroups¦{each('[1] {}.raw.PG.IBAQ')}¦{each('[1] {}.raw.PG.Quantity')}\n"
    f"0¦ALB¦{OTHER}¦{ALB}\n0.01¦CRP¦{OTHER}¦{CRP}\n",
    "Spectronaut long": "R.FileName¦PG.ProteinGroups¦PG.Qvalue¦PG.Quantity\n" + lines("{}¦{}¦0¦{}", CELLS),
    "Olink long": "SampleID¦SampleType¦OlinkID¦Assay¦AssayType¦LOD¦NPX\n"
    + lines("{0}¦SAMPLE¦OID{1}¦{1}¦assay¦1¦{2}\n{0}¦SAMPLE¦OID9¦Ext¦ext_ctrl¦1¦0", CELLS)
    + "PC¦PLATE_CONTROL¦OIDALB¦ALB¦assay¦1¦3\nPC¦PLATE_CONTROL¦OIDALB¦ALB¦assay¦1¦4\n",
    "Olink wide": "run¦version 1\nNPX data\nPanel¦P¦P¦P¦P¦P\nAssay¦ALB¦CRP¦Inc Ctrl 1¦Plate ID¦QC Deviation\n"
    "Uniprot ID¦P1¦P2¦-¦¦\nOlinkID¦OID1¦OID2¦OID3¦¦\n\n" + lines("{}¦{}¦{}¦2¦p¦0.1", ROWS) + "\nLOD¦1¦1¦1¦¦\n",
    "tidy": "sample¦age¦gene¦length¦value\n" + "".join(f"{s}¦{s[1]}¦{n}¦{ord(n[0])}¦{v}\n" for s, n, v in CELLS),
    "ADAT": "^HEADER\n!Version¦1.2\n^TABLE_BEGIN\n¦¦¦SeqId¦ALB¦CRP¦3-1\n¦¦¦Type¦Protein¦Protein¦Spuriomer\n"
    "PlateId¦SampleId¦NormScale¦¦¦¦\n" + lines("p¦{}¦0.9¦¦{}¦{}¦1", ROWS),
    "Biocrates": "Sample Identification¦Sample Volume¦Measurement Time¦ALB¦CRP\n¦¦Class¦Amines¦Amines\n"
    "¦¦LOD (calc.)¦0.1¦0.2\n" + lines("{}¦10¦noon¦{}¦{}", ROWS),
    "MS-DIAL": f"¦¦¦Class¦a¦a¦b¦b¦a\n¦¦¦Batch ID¦1¦1¦1¦1¦Average\nAlignment ID¦Average Mz¦Metabolite name¦Fill %¦"
    f"{NAMES}¦S1\n0¦101.1¦ALB¦1¦{ALB}¦3\n1¦88.2¦CRP¦1¦{CRP}¦4\n",
    "NanoString": f"Code.Class¦Name¦{NAMES}\nPositive¦P¦{OTHER}\nEndogenous¦ALB¦{ALB}\nHousekeeping¦CRP¦{CRP}\n",
    "MetaboLights": f"database_identifier¦chemical_formula¦metabolite_identification¦taxid¦{NAMES}\n"
    f"¦C2¦ALB¦9606¦{ALB}\nCRP¦C3¦other¦9606¦{CRP}\n",
    "HUMAnN": f"# Gene Family¦{each('{}_Abundance-RPKs')}\nUNMAPPED¦{OTHER}\nALB¦{ALB}\nALB|g__A.s__B¦{OTHER}\n"
    f"CRP¦{CRP}\nCRP|unclassified¦{OTHER}\n",
    "a wide comment": f"#a¦b¦c¦d¦e\ngene¦{NAMES}\nALB¦{ALB}\nCRP¦{CRP}\n",
    "positions first": f"chr¦start¦name¦{NAMES}\nchr1¦50¦ALB¦{ALB}\nchr2¦70¦CRP¦{CRP}\n",
    "R's row numbers": f"¦gene¦{NAMES}\n4¦ALB¦{ALB}\n17¦CRP¦{CRP}\n",
    "units": "sample¦ALB¦CRP\n¦g/L¦mg/L\n" + lines("{}¦{}¦{}", ROWS) + "Total¦19.5¦20.25\n",
    "groups above": "Blood¦Blood¦Blood\nsample¦ALB¦CRP\n" + lines("{}¦{}¦{}", ROWS),
}


def with_separator(text, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(line.split("¦") for line in text.splitlines())
    return saved.getvalue()


SAVED = {
    "as written": lambda text: text,
    "commas": lambda text: with_separator(text, ","),
    "semicolons": lambda text: with_separator(text, ";"),
    "a title and empty rows": lambda text: "My export\n\n" + text.replace("\n", "\n\n"),
    "capitals": lambda text: text.upper().replace("G__A.S__B", "g__A.s__B").replace("|UNCLASSIFIED", "|unclassified"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("maker", EXPORTS)
def test_exports(with_sheet, maker, way):
    data = with_sheet(SAVED[way](EXPORTS[maker]))
    assert data.X.to_dict("list") == VALUES
    assert data.y.to_dict() == {"S1": "a", "S2": "a", "S3": "b", "S4": "b"}


@pytest.mark.parametrize("maker", EXPORTS)
def test_a_models_features_are_found_without_a_sheet(saved, maker):
    X = read_data(saved(EXPORTS[maker]), features=["CRP"]).X
    assert X["CRP"].dropna().tolist() == VALUES["CRP"]


@pytest.mark.parametrize("maker", ["Olink wide", "ADAT", "Biocrates", "MS-DIAL", "tidy"])
def test_exports_saved_as_workbooks(with_sheet, tmp_path, maker):
    rows = [line.split("¦") for line in EXPORTS[maker].splitlines()]
    typed = [[float(cell) if cell.replace(".", "").isdecimal() else cell for cell in row] for row in rows]
    book = openpyxl.Workbook()
    for row in typed:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert with_sheet(tmp_path / "book.xlsx").X.to_dict("list") == VALUES


def test_two_amounts_of_each_sample_get_a_question(saved, with_sheet):
    text = f"id¦{each('{} Methylated Signal')}¦{each('{} Unmethylated Signal')}\nALB¦{ALB}¦{OTHER}\nCRP¦{CRP}¦{OTHER}\n"
    for read in (with_sheet, lambda text: read_data(saved(text), label_pattern=r"S(\d)")):
        with pytest.raises(InputError, match=r"several measures.*'Unmethylated Signal'.*measure="):
            read(text)
    assert with_sheet(text, measure="methylated signal").X.to_dict("list") == VALUES
    with pytest.raises(InputError, match="several measures"):
        with_sheet(text, columns="*Signal")
    sheet = "id,group\n" + lines("{} Methylated Signal,a", ROWS)
    assert with_sheet(text, sheet).X.to_dict("list") == VALUES


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("P1_tumour¦P1_normal¦P2_tumour¦P2_normal", "_(.*)"),
        ("D1_alpha¦D1_beta¦D2_alpha¦D2_beta", r"D(\d)"),
        ("D1_alpha_TPM¦D1_beta_TPM¦D2_alpha_TPM¦D2_beta_TPM", r"D(\d)"),
        ("A_Alpha.mzML¦A_Beta.mzML¦B_Alpha.mzML¦B_Beta.mzML", "^(A|B)"),
        ("SD_1_counts¦PD_1_counts¦SD_2_counts¦PD_2_counts", "(SD|PD)"),
        ("P1_high_TPM¦P1_low_TPM¦P2_high_TPM¦P2_low_TPM", r"P(\d)"),
    ],
)
def test_paired_samples_are_not_taken_for_measures(saved, names, pattern):
    assert read_data(saved(f"gene¦{names}\nALB¦{ALB}\nCRP¦{CRP}\n"), label_pattern=pattern).X.to_dict("list") == VALUES


def test_a_measure_of_unknown_name_is_noticed_by_its_size(saved):
    names = "¦".join(f"{kind}{number}_{measure}" for kind in "ab" for number in "12" for measure in ("foo", "bar"))
    data = read_data(saved(f"gene¦{names}\nALB{'¦900¦0.1' * 4}\nCRP{'¦70¦0.3' * 4}\n"), label_pattern="^(a|b)")
    assert two_measures(data.X.to_numpy(), data.X.index, data.y.to_numpy()).action == "stopped"
    assert "If they are different measures" in two_scales(data.X.to_numpy(), data.X.index).message


def test_maxquant_28(with_sheet):
    text = (
        f"Protein IDs¦Majority protein IDs¦{each('Intensity {}')}¦{each('LFQ intensity {}')}¦Decoy\n"
        f"ALB¦a¦{OTHER}¦{ALB}\nD¦d¦{OTHER}¦{OTHER}¦+\nCRP¦c¦{OTHER}¦{CRP}\n"
    )
    assert with_sheet(text, measure="LFQ intensity").X.to_dict("list") == VALUES


def test_the_column_of_names_can_be_chosen_and_is_found_again(saved, with_sheet):
    text = f"probe¦symbol¦{NAMES}\np1¦ALB¦{ALB}\np2¦CRP¦{CRP}\n"
    assert with_sheet(text).X.columns.tolist() == ["p1", "p2"]
    assert with_sheet(text, feature_id="symbol").X.to_dict("list") == VALUES
    assert read_data(saved(text), features=["CRP", "ALB"]).X.to_dict("list") == VALUES
    assert with_sheet(EXPORTS["Olink wide"], feature_id="OlinkID").X.columns.tolist() == ["OID1", "OID2"]
    with pytest.raises(InputError, match="no column 'gene' for `feature_id`"):
        with_sheet(text, feature_id="gene")


def test_a_feature_without_any_name_is_kept(with_sheet):
    assert with_sheet(f"gene¦{NAMES}\n¦{ALB}\nCRP¦{CRP}\n").X["unnamed"].tolist() == VALUES["ALB"]


def test_left_out_controls_can_still_be_named_or_kept(with_sheet):
    assert with_sheet(EXPORTS["NanoString"], drop=["P"]).X.shape == (4, 2)
    assert with_sheet(EXPORTS["NanoString"], keep=["P"]).X.shape == (4, 3)
    assert with_sheet(EXPORTS["Olink long"], drop_samples=["PC"]).X.shape == (4, 2)


def test_any_long_table_with_its_three_columns(saved):
    rows = [(f"t{tube}", "xy"[tube % 2], f"c{name}", 10 * tube + name) for tube in range(4) for name in range(5)]
    file = saved("tube¦kind¦what¦result¦area\n" + lines("{0}¦{1}¦{2}¦{3}¦1{3}", rows[:-1]))
    with pytest.raises(InputError, match=r"long table.*id='tube', feature_id='what' and measure='result'"):
        read_data(file, "kind", group="tube")
    data = read_data(file, "kind", id="tube", feature_id="what", measure="result")
    np.testing.assert_array_equal(data.X.iloc[3], [30, 31, 32, 33, np.nan])
    assert data.y.tolist() == ["x", "y", "x", "y"]


def test_a_long_table_that_contradicts_itself(saved, with_sheet):
    text = EXPORTS["tidy"] + "S2¦2¦CRP¦67¦99\n"
    with pytest.raises(InputError, match="'S2' has several values of 'CRP', one on line 5"):
        with_sheet(text)
    assert len(with_sheet(text, drop_samples=["S2"]).X) == 3
    with pytest.raises(InputError, match="'length' has several values for one sample"):
        read_data(saved(EXPORTS["tidy"]), "length", feature_id="gene", measure="value")


def test_visits_of_patients_are_not_a_long_table(saved):
    rows = [(f"p{patient}", f"v{visit}", patient % 2, visit * patient) for patient in range(4) for visit in range(6)]
    data = read_data(saved("patient¦visit¦kind¦CRP\n" + lines("{}¦{}¦{}¦{}", rows)), "kind", group="patient")
    assert data.X.shape == (24, 1)


def test_one_assay_on_two_olink_panels_is_two_features(with_sheet):
    text = "SampleID¦OlinkID¦Assay¦NPX\n" + lines("{0}¦OID{1}¦IL6¦{2}", CELLS)
    assert with_sheet(text).X.to_dict("list") == {"IL6 [OIDALB]": VALUES["ALB"], "IL6 [OIDCRP]": VALUES["CRP"]}


def test_metaphlan_gives_one_rank(with_sheet):
    text = (
        f"#mpa_v30\nclade_name¦NCBI_tax_id¦{NAMES}\nUNKNOWN¦-1¦{OTHER}\nk__B¦2¦{OTHER}\nk__B|g__G¦2|5¦{CRP}\n"
        f"k__B|g__G|s__S¦2|5|7¦{ALB}\nk__B|g__G|s__S|t__T¦2|5|7|¦{ALB}\n"
    )
    assert with_sheet(text).X.to_dict("list") == {"k__B|g__G|s__S": VALUES["ALB"]}
    assert with_sheet(text, rank="genus").X.to_dict("list") == {"k__B|g__G": VALUES["CRP"]}
    with pytest.raises(InputError, match="ranks: kingdom, genus, species, strain"):
        with_sheet(text, rank="family")


def test_qiimes_metadata_are_no_features(saved, with_sheet):
    text = "index,d__B;g__A,d__B;__,days,kind\n" + lines("{},{},{},3,x", ROWS)
    assert read_data(saved(text), "kind").X.columns.tolist() == ["d__B;g__A", "d__B;__"]
    sheet = "#SampleID¦group\n#q2:types¦categorical\n# a remark\nS1¦a\nS2¦a\nS3¦b\nS4¦b\n"
    assert not [note for note in with_sheet(text, sheet).notes if "in the sheet" in note]


@pytest.mark.parametrize("label", ["TISSUE", "Tissue type"])
def test_cbioportals_header_is_the_line_after_the_comments(saved, label):
    sheet = "#Patient¦Sample¦Tissue type\n#Who¦What¦Where\n#STRING¦STRING¦STRING\n#1¦1¦1\nPATIENT_ID¦SAMPLE_ID¦TISSUE\n"
    sheet += "p¦S1¦a\nq¦S2¦a\np¦S3¦b\nq¦S4¦b\n"
    data = read_data(saved(f"gene¦{NAMES}\nALB¦{ALB}\n"), label, samples=saved(sheet, "clinical.txt"))
    assert data.y.tolist() == ["a", "a", "b", "b"]
    assert data.groups.tolist() == list("pqpq")


def test_each_of_geos_fields_can_be_named(saved):
    described = [
        ("status", "Public¦Public"),
        ("characteristics_ch1", "status: ill¦status: well"),
        ("characteristics_ch1", "drug: a¦drug: b"),
        ("characteristics_ch1", "drug: c¦drug: d"),
        ("characteristics_ch1", "tissue: pool¦tissue: pool"),
        ("characteristics_ch2", "tissue: gut¦tissue: skin"),
    ]
    table = "!series_matrix_table_begin\nID_REF¦G1¦G2\nALB¦1¦2\n!series_matrix_table_end\n"
    file = saved(lines("!Sample_{}¦{}", described) + table)
    expected = {"status": "ill", "Sample_status": "Public", "drug (2)": "c", "tissue": "pool", "tissue:ch2": "gut"}
    assert {name: read_data(file, name).y.iloc[0] for name in expected} == expected
    with pytest.raises(InputError, match=r"'drug \(1\)' \('a', 'b'\) or 'drug \(2\)'"):
        read_data(file, "drug")


def test_gcts_gaps_and_quotes(with_sheet):
    text = f'#1.2\n2¦4\nName¦Description¦{NAMES}\nALB¦"5 prime¦5.5¦-666¦8¦-666.0\n"CRP"¦3" end¦{CRP}\n'
    X = with_sheet(text).X
    np.testing.assert_array_equal(X["ALB"], [5.5, np.nan, 8, np.nan])
    assert X["CRP"].tolist() == VALUES["CRP"]
    assert with_sheet(text.replace("5.5", "-640")).X["ALB"].tolist() == [-640, -666, 8, -666]


def test_a_calibrator_needs_no_label(saved):
    text = "^HEADER\n^TABLE_BEGIN\n¦¦¦SeqId¦1-1\nSampleId¦SampleType¦kind¦¦\n"
    text += "1¦Sample¦x¦¦5\n2¦Sample¦y¦¦6\n3¦Calibrator¦¦¦7\n"
    assert read_data(saved(text), "kind").y.to_dict() == {"1": "x", "2": "y"}
    with pytest.raises(InputError, match="missing for 1 sample"):
        read_data(saved(text.replace("Calibrator", "Sample")), "kind")
