"""How the workbook and the script treat what a user gives them. Both use these words."""

from arise_jax.data.beyond import HIGH, LOW, StandIns, marked
from arise_jax.data.undetected import READ_AS
from arise_jax.io.cells.limits import MARKS, Beyond
from arise_jax.io.cells.numbers import USUAL_GAPS
from arise_jax.model.recipe import Recipe

GAPS = sorted({text.upper() for text in USUAL_GAPS})
"""The texts that stand for a missing value, in any letter case."""
SPELLINGS = {
    Beyond.BELOW: ("<LOD", "<LLOD", "<LOQ", "<LLOQ", "<DL", "<MIN", "OOR<", "BLQ", "BLOQ", "BQL", "BDL", "BLD", "BLOD"),
    Beyond.ABOVE: (">ULOQ", ">ULOD", ">LOQ", ">MAX", "OOR>", "ALQ", "ALOQ", "AQL"),
    Beyond.NO_CT: ("UNDETERMINED", "UNDET", "UNDET.", "NOCT", "NOCQ", "NOCP", "NOAMP"),
    Beyond.UNDETECTED: ("ND", "N.D.", "NOTDETECTED", "UNDETECTED"),
}
"""A workbook knows no patterns, so it takes these for values beyond a limit, in any letter case and spacing."""

NO_CALL = "no call: "
# The reasons, in the order in which they are looked for. A feature's name follows those that end with a space.
UNKNOWN_SITE = "the site is not named, or needs calibrating"
TEXT = "text in "
NEGATIVE = "a negative value in "
ZERO = "a 0, which is no Ct, in "
NO_TOTAL = "the total count is missing or too small"
NO_VALUE = "no value for any feature of the panel, or for its references"
OFF_SCALE = "off the training scale"
# Remarks on a sample that gets its call. A count precedes each.
MISSING = " missing"
FAR = " far from the training values"
UNSEEN = " outside the training range, so check the scale"
FEWEST_UNSEEN = 3
"""That remark needs this many values, and half of those that the sample has."""

SUMMARY = (
    "A blank cell, NA and a code such as -999 are missing values, which get 0 points.",
    "A value beyond a limit is low or high: <0.5 counts as 0.5, <LOD as lower than all values of the study, and "
    ">ULOQ or a Ct that is Undetermined as higher than all. In a reference feature, these last three are missing.",
    "In a model of Ct values, <LOD and ND are high too. A word that could be low or high, or a Ct of 0, gives no call.",
    "Any other text leaves its sample without a call.",
    "A sample also gets no call if it has no value at all, or if most of its values lie off the training scale. "
    "`arise-jax predict` has further checks.",
)


def sides_read(recipe: Recipe) -> dict[Beyond, int]:
    """The side of each kind of limit. A word whose side is unclear, or differs within the panel, is left out."""
    sides = {kind: {READ_AS[side].get(mark, 0) for side in recipe.undetected} for kind, mark in MARKS.items()}
    return {kind: min(own) for kind, own in sides.items() if own in ({LOW}, {HIGH})}


def stand_ins_of(recipe: Recipe) -> StandIns:
    """To the last digit as `predict` has them."""
    return StandIns(marked(recipe.stand_ins.low, LOW), marked(recipe.stand_ins.high, HIGH))
