"""Advice on makers' quality flags and measures."""

from tests.io.advice import Case
from tests.io.advice.tables import has

CASES = {
    "a failed sample": Case(
        {
            "npx.txt": "SampleID¦OlinkID¦Assay¦NPX¦SampleQC\n"
            + "".join(f"S{n}¦OID1¦ALB¦{n * n}¦{'PASS' if n > 1 else 'FAIL'}\n" for n in range(1, 5))
        },
        {},
        "failure of sample QC",
        {"accept": has(ALB=[1, 4, 9, 16])},
    ),
    "Discoverer's measures": Case(
        {
            "compounds.txt": "Name¦Area: a.raw (F1)¦Area: b.raw (F2)¦Norm. Area: a.raw (F1)¦Norm. Area: b.raw (F2)\n"
            "ALB¦10¦30¦1¦3\nCRP¦70¦20¦7¦2\n"
        },
        {},
        "Read the measure 'Norm. Area'",
        {"measure": has(ALB=[10, 30], CRP=[70, 20])},
        {"measure": "Area"},
    ),
}
