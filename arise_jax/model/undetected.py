"""What a model makes of a new sample's word for "undetected", which is a low amount but a high Ct."""

from typing import TYPE_CHECKING

import numpy as np

from arise_jax.data.beyond import HIGH, LOW, marked, marks_of
from arise_jax.data.undetected import READ_AS, UNCLEAR, USUAL_CT, are_like_ct

if TYPE_CHECKING:
    from arise_jax.model.panel import PanelModel


def sides_in(model: "PanelModel") -> np.ndarray:
    """For each feature of the panel, the side on which an undetected value lies."""
    assert model.familiarity is not None
    is_plain = model.step_names[model.panel_columns] == "none"
    if model.takes_ct:
        return np.full(len(is_plain), HIGH)
    by_size = UNCLEAR if are_like_ct(model.familiarity.scale.landmarks[:, is_plain]) else LOW
    return np.where(is_plain, model.familiarity.undetected or by_size, LOW)


def never_zero(model: "PanelModel") -> np.ndarray:
    """Which features of the panel hold Ct values, or may, so that a 0 is an undetected or a failed well."""
    assert model.familiarity is not None
    scale = model.familiarity.scale
    is_far_from_zero = (scale.landmarks[0] > USUAL_CT[0]) & ~np.array(scale.has_zeros)
    return (sides_in(model) != LOW) & is_far_from_zero & (not model.zeros_missing)


def on_their_sides(given: np.ndarray, model: "PanelModel") -> tuple[np.ndarray, np.ndarray]:
    """The panel's values with each stand-in on the model's side, and the cells whose side is not known."""
    marks = marks_of(given)
    sides = np.zeros(given.shape, int)
    for column, side in enumerate(sides_in(model).tolist()):
        for mark, read in READ_AS[side].items():
            sides[marks[:, column] == mark, column] = read
    is_unclear = ((marks != 0) & (sides == 0)) | ((given == 0) & never_zero(model))
    return marked(given, np.where(is_unclear, np.sign(marks), sides)), is_unclear
