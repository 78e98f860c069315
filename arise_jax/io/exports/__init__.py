"""A scorecard as files that need no Python: a table of points, a workbook and a script in base R."""

import pandas as pd

from arise_jax.io.exports.script import script_of
from arise_jax.io.exports.workbook import workbook_of
from arise_jax.model.panel import PanelModel
from arise_jax.model.recipe import Recipe, why_not_exported
from arise_jax.support.writing import to_tsv

POINTS, POINTS_BY_SITE, WORKBOOK, SCRIPT = "points.tsv", "points_by_site.tsv", "scorecard.xlsx", "scorecard.R"


def export_files(model: PanelModel) -> dict[str, bytes]:
    """The content of each file that this model can have, by its name."""
    if model.scorecard is None:
        return {}
    files = {POINTS: to_tsv(model.points).encode()}
    if model.training_sites:
        by_site = pd.concat({site: model.at_site(site).points for site in model.training_sites}, names=["site"])
        files[POINTS_BY_SITE] = to_tsv(by_site.reset_index("site")).encode()
    if why_not_exported(model) is None:
        recipe = Recipe.of(model)
        files |= {WORKBOOK: workbook_of(recipe), SCRIPT: script_of(recipe).encode()}
    return files


def export_note(model: PanelModel) -> str:
    """For the console: which files apply the model, or why there are none."""
    if why_not := why_not_exported(model):
        return why_not
    files = f"The workbook {WORKBOOK} and the script {SCRIPT} apply the model without Python."
    return " ".join([files, *Recipe.of(model).notes])
