"""Advice on folders of samples' files, on taxa and on qPCR."""

from tests.io.advice import Case
from tests.io.advice.tables import BY_GROUP, has

SHEET = {"sheet.csv": "sample,group\nS1,a\nS2,b\n"}
PLATE = "Well,Fluor,Target,Content,Sample,Cq\nA01,FAM,ALB,Unkn,S1,{}\nA02,FAM,ALB,Unkn,S1,21\nA03,FAM,ALB,Unkn,S2,25\n"
CALIBRATOR = "Well,Fluor,Target,Content,Sample,Cq\nA01,FAM,ALB,Unkn,{},{}\nA02,FAM,ALB,Unkn,IRC,20\n"
BRACKEN = "name¦taxonomy_id¦taxonomy_lvl¦new_est_reads\nGa one¦11¦S¦7\n"

CASES = {
    "files that list only what was found": Case(
        {"otus/S1.txt": "Otu1¦5\nOtu2¦2\n", "otus/S2.txt": "Otu1¦3\nOtu3¦4\n", **SHEET},
        BY_GROUP,
        "The files list different features",
        {"accept": has(Otu1=[5, 3], Otu2=[2, 0], Otu3=[0, 4])},
    ),
    "a profile with few of a model's taxa": Case(
        {"N1.bracken": BRACKEN},
        {"features": ["Ga one", "Gb", "Gc"]},
        "So few agree",
        {"accept": has(**{"Ga one": [7], "Gb": [0], "Gc": [0]})},
    ),
    "a failed well": Case(
        {"plate.csv": PLATE.format("bubble"), **SHEET}, BY_GROUP, "must hold numbers", {"missing": has(ALB=[21, 25])}
    ),
    "a calibrator on each plate": Case(
        {"plates/1.csv": CALIBRATOR.format("S1", 21), "plates/2.csv": CALIBRATOR.format("S2", 25)},
        {},
        "same targets on several plates",
        {"drop_samples": has(ALB=[21, 25])},
    ),
}
