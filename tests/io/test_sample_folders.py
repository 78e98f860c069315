"""Folders from the GDC, Kraken, Bracken, MetaPhlAn and NanoString, and tables of taxa."""

import gzip

import pytest

from arise_jax import read_data
from arise_jax.support.messages import InputError

READS = {"S1": (5, 0), "S2": (6, 1), "S3": (7, 2), "S4": (8, 3)}
FIRST, SECOND = [5, 6, 7, 8], [0, 1, 2, 3]
STAR = (
    "# gene-model: GENCODE v36\ngene_id¦gene_name¦gene_type¦unstranded¦stranded_first¦stranded_second¦tpm_unstranded\n"
    "N_unmapped¦¦¦9¦9¦9¦\nENSG01.4¦ALB¦protein_coding¦{0}¦1¦1¦{0}.5\nENSG02.1¦CRP¦protein_coding¦{1}¦1¦1¦{1}.5\n"
)
MIRNA = "miRNA_ID¦read_count¦reads_per_million_miRNA_mapped¦cross-mapped\nhsa-mir-1¦{}¦1.5¦N\nhsa-mir-2¦{}¦2.5¦Y\n"
ISOFORMS = "miRNA_ID¦isoform_coords¦read_count¦miRNA_region\n" + "".join(f"hsa-mir-1¦hg38:{n}¦1¦x\n" for n in range(3))


def gdc(saved, mirna=False):
    """Writes a download, and returns the text of its sample sheet. The first two samples are of one patient."""
    sheet = "File ID¦File Name¦Case ID¦Sample ID¦group\n"
    for number, reads in enumerate(READS.values()):
        name = f"f{number}.rna_seq.augmented_star_gene_counts.tsv"
        if mirna:
            name = f"f{number}.{'mirnaseq' if number < 2 else 'mirbase21'}.mirnas.quantification.txt"
            saved(ISOFORMS, f"gdc/iso{number}/{name.replace('mirnas.', 'isoforms.')}")
        saved((MIRNA if mirna else STAR).format(*reads), f"gdc/id{number}/{name}")
        saved("done", f"gdc/id{number}/logs/{name}.parcel")
        saved("id¦category¦number\nx¦Item is noncanonical¦1\n", f"gdc/id{number}/annotations.txt")
        sheet += f"id{number}¦{name}¦{['C1, C1', 'C1', 'C2', 'C3'][number]}¦T{number}¦{'abab'[number]}\n"
    saved("id¦filename¦size\nid0¦a¦1\nid1¦b¦2\n", "gdc/MANIFEST.txt")
    return sheet


def test_a_gdc_download_joins_its_sheet(saved, with_sheet, tmp_path):
    sheet = gdc(saved)
    data = with_sheet(tmp_path / "gdc", sheet)
    assert data.X.to_dict("list") == {"ENSG01.4": FIRST, "ENSG02.1": SECOND}
    assert data.y.to_dict() == {"T0": "a", "T1": "b", "T2": "a", "T3": "b"}
    assert data.groups.duplicated().tolist() == [False, True, False, False]
    by_name = with_sheet(tmp_path / "gdc", sheet, measure="tpm_unstranded", feature_id="gene_name")
    assert by_name.X["CRP"].tolist() == [0.5, 1.5, 2.5, 3.5]
    assert read_data(tmp_path / "gdc", features=["ALB"]).X.to_dict("list") == {"ALB": FIRST}


@pytest.mark.parametrize("column", [0, 1])
def test_either_of_gdcs_file_columns_joins(saved, with_sheet, tmp_path, column):
    rows = [line.split("¦") for line in gdc(saved, mirna=True).splitlines()]
    data = with_sheet(tmp_path / "gdc", "".join(f"{row[column]},{row[-1]}\n" for row in [rows[0], *rows[:0:-1]]))
    assert dict(zip(data.X["hsa-mir-1"], data.y, strict=True)) == {5: "a", 6: "b", 7: "a", 8: "b"}


def test_gdcs_sheet_in_the_folder_leads_to_a_clinical_table(saved, tmp_path):
    sheet, clinical = gdc(saved), saved("case,stage\nC3,late\nC2,early\nC1,late\n", "clinical.csv")
    saved(sheet, "gdc/gdc_sample_sheet.2024-01-01.tsv")
    with pytest.raises(InputError, match=r"'C1' has several files.*keep the row of one file"):
        read_data(tmp_path / "gdc", "stage", samples=clinical)
    saved("\n".join(line for line in sheet.splitlines() if "T1" not in line), "gdc/gdc_sample_sheet.2024-01-01.tsv")
    data = read_data(tmp_path / "gdc", "stage", samples=clinical)
    assert data.X["ENSG01.4"].to_dict() == {"C1": 5, "C2": 7, "C3": 8}
    assert data.y.tolist() == ["late", "early", "late"]


def kraken(first, second, more=""):
    rows = [("U", 0, "unclassified", 9), ("R", 1, "root", 99), ("G", 10, "  Ga", first + second + 1)]
    rows += [("S", 11, "    Ga one", first), ("S1", 13, "      Ga one K-12", 1), ("S", 12, "    Ga two", second)]
    return "".join(f" 10.00¦{reads}¦0¦{more}{rank}¦{taxon}¦{name}\n" for rank, taxon, name, reads in rows if reads)


def bracken(first, second, level="S"):
    rows = [
        f"{name}¦{level}¦1¦1¦{reads}¦0.5\n" for name, reads in [("Ga two¦12", second), ("Ga one¦11", first)] if reads
    ]
    header = "name¦taxonomy_id¦taxonomy_lvl¦kraken_assigned_reads¦added_reads¦new_est_reads¦fraction_total_reads\n"
    return header + "".join(rows)


def metaphlan(first, second):
    text = "#mpa_v30\n#/bin/metaphlan in.fq\n#SampleID¦Metaphlan_Analysis\n"
    text += "#clade_name¦NCBI_tax_id¦relative_abundance¦additional_species\nUNCLASSIFIED¦-1¦1.5¦\nk__B¦2¦98.5\n"
    return text + f"k__B|s__one¦2|11¦{first}¦k__B|s__x\n" + f"k__B|s__two¦2|12¦{second}¦\n" * bool(second)


PROFILES = {
    "Kraken": {"{}.kraken2.report.txt": kraken, "{}.kraken2.output.txt": lambda *_: "C¦r1¦11¦150¦11:5\nC¦r2¦1¦9¦1:5\n"},
    "minimizers": {"{}_report.txt": lambda *reads: kraken(*reads, more="70¦60¦")},
    "Bracken": {"{}.bracken": bracken, "{}.kreport": lambda *_: kraken(1, 1)},
    "Bracken's report": {"{}_bracken_species.kreport": kraken, "{}.kreport": lambda *_: kraken(1, 1)},
    "two levels": {"{}.S.bracken": bracken, "{}.G.bracken": lambda *_: bracken(1, 1, "G")},
    "MetaPhlAn": {"{}_profile.txt": metaphlan},
}


@pytest.mark.parametrize("tool", PROFILES)
def test_a_taxon_that_a_profile_lacks_is_zero(saved, with_sheet, tmp_path, tool):
    for name, text in PROFILES[tool].items():
        for sample, reads in READS.items():
            saved(text(*reads), name.format(sample))
    data = with_sheet(tmp_path)
    assert {name[-3:]: values for name, values in data.X.to_dict("list").items()} == {"one": FIRST, "two": SECOND}
    assert not data.findings


def test_krakens_rank_is_the_users_or_the_models(saved, with_sheet, tmp_path):
    files = [saved(kraken(*reads), f"{sample}.kreport") for sample, reads in READS.items()]
    assert with_sheet(tmp_path, rank="genus").X.to_dict("list") == {"Ga": [6, 8, 10, 12]}
    assert read_data(files[1], features=["Ga"]).X.to_dict() == {"Ga": {"S2": 8}}
    with pytest.raises(InputError, match="one sample's Kraken report"):
        with_sheet(files[0])


def test_a_blank_samples_profile_is_missing_unless_its_zeros_are_accepted(saved, with_sheet, tmp_path):
    for sample, reads in {**READS, "S1": (0, 0)}.items():
        saved(bracken(*reads), f"{sample}.bracken")
    assert with_sheet(tmp_path).X["Ga one"].isna().tolist() == [True, False, False, False]
    assert with_sheet(tmp_path, accept=["no-counts"]).X["Ga one"].tolist() == [0, 6, 7, 8]


def test_brackens_ranks_are_not_mixed(saved, with_sheet, tmp_path):
    for sample, reads in READS.items():
        saved(bracken(*reads, "G" if sample == "S4" else "S"), f"{sample}.bracken")
    with pytest.raises(InputError, match="different ranks"):
        with_sheet(tmp_path)


def test_combined_tables_have_one_column_for_each_sample(with_sheet):
    def columns(form):
        return "".join(form.format(sample, *reads) for sample, reads in READS.items()) + "\n"

    text = "name¦taxonomy_id¦taxonomy_lvl" + columns("¦{0}.bracken_num¦{0}.bracken_frac")
    text += "Ga one¦11¦S" + columns("¦{1}¦0.{1}") + "Ga two¦12¦S" + columns("¦{2}¦0.{2}")
    assert with_sheet(text).X.to_dict("list") == {"Ga one": FIRST, "Ga two": SECOND}
    assert with_sheet(text, measure="frac").X["Ga one"].tolist() == [0.5, 0.6, 0.7, 0.8]
    text = "#Number of Samples: 4\n#perc¦tot_all¦tot_lvl" + columns("¦{0}_all¦{0}_lvl")[:-1] + "¦lvl_type¦taxid¦name\n"
    text += "9¦9¦9" + columns("¦{1}¦0")[:-1] + "¦G¦10¦  Ga\n9¦9¦9" + columns("¦{2}¦1")[:-1] + "¦S¦12¦   Ga two\n"
    assert with_sheet(text, accept=["no-counts"]).X.to_dict("list") == {"Ga two": SECOND}
    assert with_sheet(text, rank="genus").X.to_dict("list") == {"Ga": FIRST}


@pytest.mark.parametrize("separator", [";", "; ", "|", "."])
def test_one_rank_of_any_lineage_is_read(with_sheet, separator):
    lineages = [separator.join(["d__B", "g__G", "s__G sp. 1"][:depth]) for depth in (1, 2, 3)]
    text = "taxon¦S1¦S2¦S3¦S4\n" + "".join(f"{name}¦1¦3¦2¦9\n" for name in ["UNCLASSIFIED", *lineages])
    for rank, lineage in zip(["kingdom", "genus", None], lineages, strict=True):
        assert with_sheet(text, rank=rank).X.columns.tolist() == [lineage]


def test_taxa_that_were_classified_less_far_are_no_totals(with_sheet):
    lineages = ["d__B", "d__B;p__P", "d__B;p__P;c__C;o__O", "d__B;p__Q;c__D;o__R"]
    text = "taxon¦S1¦S2¦S3¦S4\n" + "".join(f"{name}¦1¦3¦2¦9\n" for name in lineages)
    assert with_sheet(text).X.columns.tolist() == lineages
    with pytest.raises(InputError, match="no totals for each phylum"):
        with_sheet(text, rank="phylum")


def rcc(sample, probes):
    return (
        f"<Header>\nFileVersion,1.7\n</Header>\n\n<Sample_Attributes>\nID,{sample}\nOwner,\n</Sample_Attributes>\n\n"
        "<Lane_Attributes>\nID,1\nCartridgeID,c1\n</Lane_Attributes>\n\n<Code_Summary>\nCodeClass,Name,Accession,Count\n"
        f"Positive,POS_1,E1,900\nNegative,NEG_1,E2,3\n{probes}</Code_Summary>\n\n<Messages>\n</Messages>\n"
    )


def test_rcc_files_join_by_their_names_or_their_ids(with_sheet, tmp_path):
    for lane, (sample, (first, second)) in enumerate(READS.items()):
        text = rcc(sample, f"Endogenous1,miR-1|0.014,M1,{first}\nHousekeeping,ACTB|0,M2,{second}\n")
        (tmp_path / f"GSM{lane}_run_{lane}.RCC.gz").write_bytes(gzip.compress(text.encode()))
    assert with_sheet(tmp_path).X.to_dict("list") == {"miR-1": FIRST, "ACTB": SECOND}
    assert with_sheet(tmp_path, "id,group\nGSM3,a\nGSM0,b\n").X["miR-1"].to_dict() == {"GSM0": 5, "GSM3": 8}


def test_a_plexset_lane_holds_several_samples(saved):
    probes = "".join(f"Endogenous{n}s,ALB,M1,{10 * n}\nHousekeeping{n}s,ACTB,M2,{n}\n" for n in (1, 2))
    data = read_data(saved(rcc("01", probes), "lane.RCC"), label_pattern=r"S(\d)")
    assert data.X.to_dict("index") == {"lane_S1": {"ALB": 10, "ACTB": 1}, "lane_S2": {"ALB": 20, "ACTB": 2}}
    with pytest.raises(InputError, match="stops before the end"):
        read_data(saved(rcc("01", probes).partition("</Code")[0], "cut.RCC"))


def test_repeated_ids_are_never_matched_by_their_order(saved, with_sheet, tmp_path):
    saved("ALB¦5\nALB¦7\nCRP¦1\n", "S1.txt")
    saved("CRP¦1\nALB¦7\nALB¦5\n", "S2.txt")
    with pytest.raises(InputError, match="lists 'ALB' more than once"):
        with_sheet(tmp_path)
