"""Whether a new assay's values run the study's way, or against it as Ct values do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import pearsonr

from arise_jax.data.values import mean_of_known
from arise_jax.model.familiarity import Familiarity
from arise_jax.model.panel import PanelModel
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import option

# Nearly all Ct values lie between the first and the last of these, and a panel's median is above the second.
_LOWEST_CT, _LOWEST_MEDIAN_CT, _HIGHEST_CT = 5.0, 17.0, 50.0
# Values whose median is this near the study's are taken for the study's kind, on whichever side of those limits.
_NEAR = 4.0
_FEWEST_LEVELS, _TELLING_P = 4, 0.02


def looks_like_ct(values: np.ndarray) -> bool:
    """The logarithms of a mass spectrometer's intensities look so too."""
    known = values[np.isfinite(values) & (values != 0)]
    if not (known % 1).any():
        return False
    return bool(known.min() > _LOWEST_CT and known.max() <= _HIGHEST_CT and np.median(known) > _LOWEST_MEDIAN_CT)


class Direction(NamedTuple):
    """What tells of the direction."""

    model: PanelModel
    given: np.ndarray
    """The panel's values in the known samples, as the user gave them."""
    prepared: np.ndarray
    """And as transformed and normalised."""
    is_backwards: Callable[[bool], bool]
    """Whether the known outcomes show the panel to run backwards, if the values are mirrored or not."""
    shows_outcomes: bool
    """Whether those outcomes differ."""

    def is_mirrored(self, ct: bool, audit: Audit) -> bool:
        """Whether the values run against the study's. Where that is in doubt, the audit gets a finding that stops."""
        earlier = self.model.calibration
        if not ct:
            audit.note(self._unnamed_ct())
            return False
        if earlier is not None and earlier.ct:
            return earlier.is_mirrored
        may_have_had_ct = bool((self.model.step_names == "none").all()) and looks_like_ct(self._study.means)
        if not may_have_had_ct and (self.shows_outcomes or self._levels_agree() <= 0):
            return True
        if self.is_backwards(False) or self.is_backwards(True):
            return self.is_backwards(False)
        if may_have_had_ct and self._levels_agree() > 0:
            return False
        found = "The study's values may have been Ct values too, and the known samples do not settle it."
        response = f"If they were, leave out {option('ct')}, since both run the same way. If not, all is well."
        audit.note(Finding(Code.CT_VALUES, Action.STOPPED, found, response))
        return True

    @property
    def _study(self) -> Familiarity:
        assert self.model.familiarity is not None
        return self.model.familiarity

    def _unnamed_ct(self) -> Finding | None:
        median, of_study = np.nanmedian(self.prepared), np.median(self._study.means)
        # Any values come near the study's once they are divided by their total or their references.
        is_near = abs(median - of_study) < _NEAR and np.isin(self.model.step_names, ["none", "log"]).all()
        is_as_before = looks_like_ct(self._study.means) or is_near
        if looks_like_ct(self.given) and not is_as_before and not self.is_backwards(True):
            found = "The values look like Ct values, where lower means more, and the study's did not."
        elif not self.shows_outcomes and self._levels_agree() < 0:
            found = "The features that were highest in the study are lowest here, as they would be in Ct or ΔCt values."
        else:
            return None
        return Finding(Code.CT_VALUES, Action.STOPPED, found, f"If they are, give {option('ct')}.")

    def _levels_agree(self) -> int:
        """1 if the features that were abundant in the study are clearly high here, −1 if clearly low, and else 0."""
        earlier, levels = self.model.calibration, mean_of_known(self.prepared, axis=0)
        of_study = self._study.means * (-1 if earlier is not None and earlier.is_mirrored else 1)
        of_study, levels = of_study[np.isfinite(levels)], levels[np.isfinite(levels)]
        # The levels of centred or standardised values tell nothing.
        if len(levels) < _FEWEST_LEVELS or of_study.std() < np.median(self._study.spreads) / 2 or not np.ptp(levels):
            return 0
        correlation, p_value = pearsonr(of_study, levels)
        return int(np.sign(correlation)) if p_value / 2 < _TELLING_P else 0
