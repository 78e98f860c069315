"""How well a few known samples follow their outcomes, beside how well the study lets one expect them to."""

from typing import NamedTuple, Self

import numpy as np

from arise_jax.data.values import mean_of_known

# In standard errors. So much agreement is evidence that the outcomes are parted at all.
_EVIDENT = 2.0
# A new site often keeps only this share of the study's agreement. Standard errors below that are suspicious, or clear.
_USUAL_SHARE, _SUSPICIOUS_SHORTFALL, _CLEAR_SHORTFALL = 0.7, 1.2, 2.0
# Of many markers or pairs of classes, one is backwards with these odds, and by standard errors within these limits.
_BACKWARDS_ODDS, _AGAINST = 50, (1.2, 2.4)


class Agreement(NamedTuple):
    """In standard errors of shuffled samples: of a whole panel, or an array with a number for each marker."""

    observed: np.ndarray
    expected: np.ndarray
    """If the new samples were like those that the study held out."""

    @classmethod
    def of(cls, values: np.ndarray, pattern: np.ndarray, real_share: float, noise: np.ndarray) -> Self:
        """`values` and the `pattern` of their outcomes in training are samples × items × columns.

        `noise` is each item's covariance about that pattern, as items × columns × columns.
        """
        pattern = np.where(np.isnan(values), np.nan, pattern - pattern[:1])
        freedom = np.maximum((~np.isnan(values[:, :, 0])).sum(axis=0) - 1, 1)
        values, pattern = (np.nan_to_num(one - mean_of_known(one, axis=0)) for one in (values, pattern))
        of_values, of_pattern = (np.einsum("sia,sib->iab", one, one) for one in (values, pattern))

        def in_standard_errors(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
            variances = (squares * of_pattern).sum(axis=(1, 2)) / freedom
            return products.sum(axis=(0, 2)) / np.sqrt(np.where(variances > 1e-20, variances, np.inf))

        likely_squares = real_share**2 * of_pattern + freedom[:, None, None] * noise
        expected = in_standard_errors(real_share * pattern**2, likely_squares)
        return cls(in_standard_errors(values * pattern, of_values), expected)

    @property
    def is_backwards(self) -> np.ndarray:
        """By the likelihood ratio of a reversed effect to an unchanged one, so a strong effect needs less evidence."""
        log_odds = -2 * self.observed * self.expected
        # Short of halfway to the reversed effect, it is likelier that there is none at all.
        return (self.observed < -np.clip(self.expected / 2, *_AGAINST)) & (log_odds > np.log(_BACKWARDS_ODDS))

    @property
    def is_clearly_backwards(self) -> np.ndarray:
        return self.is_backwards & (self.observed < -_EVIDENT)

    @property
    def is_forwards(self) -> np.ndarray:
        return self.observed > _EVIDENT

    @property
    def is_lost(self) -> np.ndarray:
        """Whether it is clearly far less than expected, and there is no evidence of any."""
        return ~self.is_forwards & (self._shortfall > _CLEAR_SHORTFALL)

    @property
    def is_weak(self) -> np.ndarray:
        return self._shortfall > _SUSPICIOUS_SHORTFALL

    @property
    def _shortfall(self) -> np.ndarray:
        return _USUAL_SHARE * self.expected - self.observed
