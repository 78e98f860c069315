"""How the workbook and the script treat what a user gives them. Both use these words."""

from arise_jax.io.cells.numbers import USUAL_GAPS

GAPS = sorted({text.upper() for text in USUAL_GAPS})
"""The texts that stand for a missing value, in any letter case. Any other text leaves its sample without a call."""

NO_CALL = "no call: "
# The reasons, in the order in which they are looked for. A feature's name follows those that end with a space.
UNKNOWN_SITE = "the site is not named, or needs calibrating"
TEXT = "text in "
NEGATIVE = "a negative value in "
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
    "Any other text, such as Undetermined, leaves its sample without a call. Replace it as the study's data did: "
    "with a number, or with a blank.",
    "A sample also gets no call if it has no value at all, or if most of its values lie off the training scale. "
    "`arise-jax predict` has further checks.",
)
