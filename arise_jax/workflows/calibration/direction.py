"""Whether a new assay's values run the study's way, or against it as Ct values do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import norm, pearsonr

from arise_jax.data.values import mean_of_known
from arise_jax.model.familiarity import Familiarity
from arise_jax.model.panel import PanelModel
from arise_jax.model.transfer import CLEAR_PANEL
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import option

# Nearly all Ct values lie between the first and the last of these, and a panel's median is above the second.
_LOWEST_CT, _LOWEST_MEDIAN_CT, _HIGHEST_CT = 5.0, 17.0, 50.0
# Values whose median is this near the study's are taken for the study's kind, on whichever side of those limits.
_NEAR = 4.0
# The logarithms of arrays and of counts seldom have a median above this, and a panel's Ct values mostly do.
_PLAIN_MEDIAN_CT = 22.0
_FEWEST_LEVELS = 4
# In standard errors. The features' levels lean one way, or clearly run that way.
_LEANING_LEVELS, _CLEAR_LEVELS = 1.3, 2.05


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
    agreement: Callable[[bool], float]
    """How well the panel follows the known outcomes, in standard errors, if the values are mirrored or not."""
    shows_outcomes: bool
    """Whether those outcomes differ."""

    def is_mirrored(self, ct: bool, audit: Audit) -> bool:
        """Whether the values run against the study's. Where that is in doubt, the audit gets a finding."""
        earlier = self.model.calibration
        if not ct:
            audit.note(self._unnamed_ct())
            return False
        if earlier is not None and earlier.ct:
            return earlier.is_mirrored
        may_have_had_ct = bool((self.model.step_names == "none").all()) and looks_like_ct(self._study.means)
        if not may_have_had_ct and (self.shows_outcomes or self._levels < _CLEAR_LEVELS):
            return True
        if min(self.agreement(False), self.agreement(True)) < -CLEAR_PANEL:
            return self.agreement(False) < self.agreement(True)
        if may_have_had_ct and self._levels >= _CLEAR_LEVELS:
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
        outcomes, levels, way_on = self.agreement(False), self._levels, f"If they are, give {option('ct')}."
        if outcomes > CLEAR_PANEL or levels >= _CLEAR_LEVELS:
            return None
        if not looks_like_ct(self.given) or is_as_before:
            found = "The features that were highest in the study are lowest here, as they would be in Ct or ΔCt values."
            is_reversed = levels <= -_CLEAR_LEVELS and outcomes <= 0
            return Finding(Code.CT_VALUES, Action.STOPPED, found, way_on) if is_reversed else None

        # Levels that merely lean backwards are common on another platform, and do not outweigh the outcomes.
        is_telling = abs(levels) >= (_CLEAR_LEVELS if outcomes > 0 else _LEANING_LEVELS)
        leaning = outcomes + levels * is_telling
        found = "The values look like Ct values, where lower means more, and the study's did not."
        if leaning < 0 or (leaning == 0 and np.nanmedian(self.given) > _PLAIN_MEDIAN_CT):
            return Finding(Code.CT_VALUES, Action.STOPPED, found, way_on)
        response = f"Nothing showed them to run backwards, so they were taken not to be. {way_on}"
        return Finding(Code.CT_VALUES, Action.DOUBTED, found, response)

    @property
    def _levels(self) -> float:
        """How clearly the features that were abundant in the study are high here too, in standard errors."""
        earlier, levels = self.model.calibration, mean_of_known(self.prepared, axis=0)
        of_study = self._study.means * (-1 if earlier is not None and earlier.is_mirrored else 1)
        of_study, levels = of_study[np.isfinite(levels)], levels[np.isfinite(levels)]
        # The levels of centred or standardised values tell nothing.
        if len(levels) < _FEWEST_LEVELS or of_study.std() < np.median(self._study.spreads) / 2 or not np.ptp(levels):
            return 0.0
        return float(norm.isf(pearsonr(of_study, levels, alternative="greater").pvalue))
