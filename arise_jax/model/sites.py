"""How a model that was trained within sites puts new samples on its scale."""

from dataclasses import field
from enum import Enum
from typing import Annotated, Self

import numpy as np
from scipy import stats

from arise_jax.classifiers.linear import StoredLines
from arise_jax.data.beyond import in_order
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.preparation.learned import views_within_sites
from arise_jax.data.values import fill_gaps, finite_medians
from arise_jax.kernels.lines import Lines, fit_lines
from arise_jax.model.predictor import Predictor
from arise_jax.support.messages import InputError, option
from arise_jax.support.schema import Matrix, OfPanel, Vector

FEWEST_SAMPLES, FEWEST_CONTROLS = 10, 5
LEAST_GAIN = 0.02
"""In the headline score. A smaller one is not worth calibrating or standardising a new site."""
# A batch is suspect if its spread is in this lowest part of the way from that of one class to that of the mix.
_NEAR_ONE_SIDED, _SUSPICIOUS_P = 0.3, 0.01
# Views of dense values stay within about this.
_FURTHEST_VIEW = 2.0
# In standard deviations, for a value that differs from controls which are all alike.
_BEYOND_ALL = 10.0


class Way(Enum):
    """A way to put new samples on the model's scale."""

    SINGLE_SAMPLE = "single_sample"
    """Each by itself, among all training samples."""
    TRAINING_SITE = "training_site"
    """Each by itself, among the training samples of its own site."""
    CONTROLS = "controls"
    """Each among the named controls of its site."""
    STANDARDISED = "standardised"
    """Among all the new samples of its site."""


class SiteLines(StoredLines):
    """The `Lines` that lead from a value to its robust view among some training samples."""

    medians: Annotated[Vector, "features"]
    """What stands in for a missing value."""

    @classmethod
    def learn(cls, values: np.ndarray) -> Self:
        medians = finite_medians(values)
        lines = fit_lines(fill_gaps(values, medians), np.ones((len(values), 1), bool), is_view=False)  # type: ignore[arg-type]
        knots, heights = map(np.asarray, lines)
        # The median itself may be one sample's value, and a knot is rounded.
        nearest = np.abs(knots - medians[:, None]).argmin(axis=1)
        return cls(knots=knots, heights=heights, medians=knots[np.arange(len(knots)), nearest])

    def before(self, predictor: Predictor) -> Predictor:
        """A predictor of views with these lines worked into its scorecard, if it has one. It then takes the values."""
        if predictor.scorecard is None:
            return predictor
        return predictor.with_scorecard(predictor.scorecard.after(Lines(self.knots, self.heights)))  # type: ignore[arg-type]

    def views(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(Lines(self.knots, self.heights).at(fill_gaps(values, self.medians)))  # type: ignore[arg-type]


class SiteRule(OfPanel):
    standardises: bool
    """Whether the training sites, each left out in turn, showed that a new site needs standardising."""
    pooled: SiteLines
    """Those of all training sites together."""
    by_site: dict[str, SiteLines] = field(default_factory=dict)
    """Those of each training site that has enough samples. A model of format 2 has none."""
    patterns: Annotated[Matrix, "bands features"]
    """The mean view within sites of each class, or of each third of the outcome."""
    spreads: Annotated[Vector, "2"]
    """The variance along those patterns within a site: of samples of one class, and of all."""
    controls: Annotated[Matrix, "moments features"]
    """The mean and the standard deviation of the controls' views; no rows if no class is the controls."""

    @classmethod
    def learn(cls, values: np.ndarray, sites: np.ndarray, outcome: Outcome, *, standardises: bool) -> Self:
        views, bands = views_within_sites(values, sites), outcome.bands
        patterns = np.array([views[bands == band].mean(axis=0) for band in range(bands.max() + 1)])
        cells = np.unique(sites, return_inverse=True)[1] * len(patterns) + bands
        spreads = [_spread(one, patterns) for one in (views_within_sites(values, cells), views)]
        control = outcome.control_band
        of_controls = views[bands == control]
        large = [str(site) for site in np.unique(sites) if (sites == site).sum() >= FEWEST_SAMPLES]
        return cls(
            standardises=bool(standardises),
            pooled=SiteLines.learn(values),
            by_site={site: SiteLines.learn(values[sites == site]) for site in large} if standardises else {},
            patterns=patterns,
            spreads=np.array(spreads),
            controls=np.zeros(0) if control is None else np.array([of_controls.mean(axis=0), of_controls.std(axis=0)]),
        )

    def way_for(self, site: str | None, standardise: bool | None, is_control: np.ndarray | None) -> Way:
        """The way for the new samples of one site. Only the user's choice can make one sample depend on another."""
        if is_control is not None and (is_control.any() or site not in self.by_site):
            return Way.CONTROLS
        if standardise:
            return Way.STANDARDISED
        return Way.TRAINING_SITE if site in self.by_site else Way.SINGLE_SAMPLE

    def views(
        self, values: np.ndarray, way: Way, site: str | None = None, is_control: np.ndarray | None = None
    ) -> np.ndarray:
        """What the predictor gets for the samples of one site."""
        if way is Way.CONTROLS:
            assert is_control is not None
            values = in_order(values, is_control) if is_control.any() else values
            return self._views_by_controls(values, values[is_control])
        if way is Way.STANDARDISED:
            if len(values) < FEWEST_SAMPLES:
                raise InputError(
                    f"Standardising a site needs {FEWEST_SAMPLES} of its samples, but there are only {len(values)}. "
                    f"Add samples, or leave out {option('standardise')}."
                )
            return views_within_sites(values, np.zeros(len(values)))
        return (self.by_site[str(site)] if way is Way.TRAINING_SITE else self.pooled).views(values)

    def seems_one_sided(self, views: np.ndarray) -> bool:
        """Of a standardised site. Markers of one outcome rise and fall together only where that outcome varies."""
        (one_sided, mixed), freedom = self.spreads, len(views) - 1
        by_chance = mixed * stats.chi2.ppf(_SUSPICIOUS_P, freedom) / freedom
        return bool(_spread(views, self.patterns) < min(by_chance, one_sided + _NEAR_ONE_SIDED * (mixed - one_sided)))

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_axes(features=n_features, moments=2 if len(self.controls) else 0)

    def _views_by_controls(self, values: np.ndarray, controls: np.ndarray) -> np.ndarray:
        """Each feature is moved and stretched so that these controls lie as the views of the study's controls did."""
        if not len(self.controls):
            raise InputError(
                f"{option('controls')} needs a model that has a class of controls. Leave it out; or with two classes "
                "whose names do not tell, run the study again and name the positive one."
            )
        n = len(controls)
        if n < FEWEST_CONTROLS:
            raise InputError(f"{option('controls')} must name {FEWEST_CONTROLS} samples of each site, but names {n}.")
        medians = finite_medians(controls)
        # Measuring from the median leaves a feature exactly 0 where all controls have one value.
        own = fill_gaps(controls, medians) - medians
        deviations, spreads = values - medians - own.mean(axis=0), own.std(axis=0, ddof=1)
        is_known = ~np.isnan(values) & ~np.isnan(controls).all(axis=0)
        scores = np.divide(deviations, spreads, out=_BEYOND_ALL * np.sign(deviations), where=spreads > 0)
        views = np.clip(self.controls[0] + self.controls[1] * scores, -_FURTHEST_VIEW, _FURTHEST_VIEW)
        # A view of 0 speaks for no class.
        return np.where(is_known, views, 0)


def _spread(views: np.ndarray, patterns: np.ndarray) -> float:
    return float((views @ patterns.T).var(axis=0, ddof=1).sum())
