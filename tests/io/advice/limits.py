"""Advice on values beyond a limit, and on points that may separate thousands."""

from tests.io.advice import Case
from tests.io.advice.tables import BY_GROUP, WIDE, has

COUNTS = "sample¦group¦A¦B\nS1¦a¦16.923¦312\nS2¦a¦950¦4.051\nS3¦b¦1.200¦45\nS4¦b¦87¦12.880\n"

CASES = {
    "an unknown word for a limit is not blanked": Case(
        {"table.csv": WIDE.format("too low")}, BY_GROUP, "write <LOD", {"drop": has(ALB=[1.5, 2.5, 3.5, 5.5])}
    ),
    "thousands among whole counts": Case(
        {"table.txt": COUNTS},
        BY_GROUP,
        "stand among whole ones",
        {"decimal": has(A=[16923, 950, 1200, 87], B=[312, 4051, 45, 12880])},
    ),
}
