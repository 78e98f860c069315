"""A file that is no table is called so, and the advice on a file of several tables leads to its values."""

import gzip
import json
import re

import numpy as np
import pytest

from arise_jax import InputError, read_data

NOISE = np.random.default_rng(0).bytes(3000)
PROSE = (
    "Dear colleague,\n\nHere are the results, at last, of the 40 samples that you sent.\nTwo of them were clotted.\n"
    "We ran the others twice, and took the mean.\nPlease tell us if anything is unclear, or lacking, or late.\nYours\n"
)
NO_TABLES = {
    "paper.pdf": b"%PDF-1.7\n1 0 obj\n" + NOISE,
    "gel.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + NOISE,
    "notes.docx": b"PK\x03\x04\x14\0\0\0" + NOISE,
    "counts.rds": gzip.compress(b"X\n\0\0\0\3" + NOISE),
    "reads.bam": gzip.compress(b"BAM\1" + NOISE),
    "chip.idat": b"IDAT\3\0\0\0" + NOISE,
    "run.raw": b"\x01\xa1" + "Finnigan".encode("utf-16-le") + NOISE,
    "cells.fcs": b"FCS3.0    256" + NOISE,
    "page.xls": b"<html>\n<table><tr><td>1</td></tr></table>",
    "run.mzML": b'<?xml version="1.0"?>\n<mzML a="1" b="2">\n<run id="x"/>\n',
    "rows.json": json.dumps([[1, 2, 3]] * 9).replace("], ", "],\n").encode(),
    "genes.fasta": b">a first gene\nACGT\n>b second one\nGGCC\n",
    "reads.fastq.gz": gzip.compress(b"@r1 1:N\nACGT\n+\nIIII\n" * 5),
    "calls.vcf": b"##fileformat=VCFv4.2\n#CHROM\tPOS\tQUAL\n1\t5\t30\n1\t9\t20\n",
    "matrix.mtx": b"%%MatrixMarket matrix coordinate integer general\n3 3 2\n1 1 5\n2 3 1\n",
    "plot.R": b'library(stats)\nx <- read.csv("a.csv", row.names = 1)\nfor (i in 1:3) {\n  plot(x, i, pch = 2)\n}\n',
    "letter.txt": PROSE.encode(),
}


@pytest.mark.parametrize("name", NO_TABLES)
def test_a_file_that_is_no_table(saved, tmp_path, name):
    (tmp_path / name).write_bytes(NO_TABLES[name])
    with pytest.raises(InputError, match=f"{name} is not a table"):
        read_data(tmp_path / name, "group")
    with pytest.raises(InputError, match=f"{name} is not a table"):
        read_data(saved("id,ALB\nS1,1\nS2,2\n"), "group", samples=tmp_path / name)


def test_a_sheet_with_one_short_row_is_still_a_table(with_sheet):
    with pytest.raises(InputError, match="Line 3 has 2 cells"):
        with_sheet("id,ALB\nS1,1\nS2,2\n", "id,group,site\nS1,a,x\nS2,a\nS3,b,y\nS4,b,y\n")


WELLS = "".join(f"A{well}¦S{well}¦{well * well}¦{9 - well}.5¦10{well % 3}\n" for well in range(1, 5))
SEVERAL_TABLES = {
    "mwTab": "#METABOLOMICS WORKBENCH STUDY_ID:ST1\nVERSION¦1\nMS_METABOLITE_DATA_START\nSamples¦S1¦S2¦S3¦S4\n"
    "Factors¦Diet:a¦Diet:a¦Diet:b¦Diet:b\nALB¦1¦4¦9¦16\nCRP¦8.5¦7.5¦6.5¦5.5\nMS_METABOLITE_DATA_END\n#END\n",
    "xPONENT": "Program¦xPONENT\nBuild¦4.2\n\nDataType:¦Count\nLocation¦Sample¦ALB¦CRP¦Total Events\n"
    f"{WELLS.replace('.5', '0')}\nDataType:¦Net MFI\nLocation¦Sample¦ALB¦CRP¦Total Events\n{WELLS}\n"
    "DataType:¦Avg Net MFI\nSample¦ALB¦CRP\n\nDataType:¦Units\nAnalyte:¦ALB¦CRP\n",
    "mzTab": "MTD¦mzTab-version¦2.0.0-M\nMTD¦assay[1]¦S1\n\nSMH¦SML_ID¦chemical_name¦"
    + "".join(f"abundance_assay[{assay}]¦" for assay in range(1, 5))
    + "abundance_study_variable[1]\nSML¦1¦ALB¦1¦4¦9¦16¦7\nSML¦2¦CRP¦8.5¦7.5¦6.5¦5.5¦7\n\nSFH¦SMF_ID\nSMF¦1\n",
}


@pytest.mark.parametrize("kind", SEVERAL_TABLES)
def test_the_lines_that_the_message_names_are_the_values(with_sheet, kind):
    with pytest.raises(InputError, match=kind) as refusal:
        with_sheet(SEVERAL_TABLES[kind])
    first, last = map(int, re.search(r"lines (\d+) to (\d+)", str(refusal.value)).groups())
    lines = SEVERAL_TABLES[kind].splitlines()[first - 1 : last]
    if kind == "mzTab":
        lines = ["chemical_name¦S1¦S2¦S3¦S4", *("¦".join(line.split("¦")[2:7]) for line in lines[1:])]
    assert with_sheet("\n".join(lines)).X.to_dict("list") == {"ALB": [1, 4, 9, 16], "CRP": [8.5, 7.5, 6.5, 5.5]}
