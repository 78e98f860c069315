"""Advice on rows and columns that were taken for summaries."""

from tests.io.advice import Case
from tests.io.advice.tables import has

CASES = {
    "a total among the samples": Case(
        {"table.csv": "sample,group,ALB\nS1,a,1.5\nS2,a,2.5\nS3,b,4\nS4,b,7\nSum,b,15\n"},
        {"label": "group"},
        "computed from the samples",
        {"keep": has(ALB=[1.5, 2.5, 4, 7, 15])},
        {"keep": ["Sum"]},
    ),
    "a total among the features": Case(
        {"table.csv": "sample,group,ALB,CRP,Sum\nS1,a,1.5,7,8.5\nS2,a,2.5,1,3.5\nS3,b,4,2,6\nS4,b,7,2,9\n"},
        {"label": "group"},
        "summary of the features",
        {"keep": has(ALB=[1.5, 2.5, 4, 7], CRP=[7, 1, 2, 2], Sum=[8.5, 3.5, 6, 9])},
        {"keep": ["Sum"]},
    ),
}
