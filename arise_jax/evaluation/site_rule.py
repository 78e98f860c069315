"""How a model that was trained within sites meets the samples of a new one."""

from enum import Enum
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from arise_jax.compute.schema import Stored, Table, Vector
from arise_jax.data.classes import Classes
from arise_jax.data.controls import control_class
from arise_jax.data.outcome import Outcome
from arise_jax.data.preparation import views_within_sites
from arise_jax.data.values import fill_gaps, finite_medians, robust_views
from arise_jax.errors import InputError, option
from arise_jax.wording import counted

FEWEST_SAMPLES, FEWEST_CONTROLS = 10, 5
# A batch is suspect if its spread is in this lowest part of the way from that of one class to that of the mix.
_NEAR_ONE_SIDED, _SUSPICIOUS_P = 0.3, 0.01
# Its offset from the training samples is a class's own if their cosine is this high, and its length within this factor.
_LEAST_COSINE, _MOST_LENGTH = 0.85, 1.6


class Way(Enum):
    """In which a batch is put on the model's scale."""

    SINGLE_SAMPLE = "single_sample"
    STANDARDISED = "standardised"
    CONTROLS = "controls"


class Route(NamedTuple):
    way: Way
    views: np.ndarray
    note: str | None = None
    """What the user should be told."""
    seems_one_sided: bool = False


class SiteRule(Stored):
    """All arrays have a column for each feature of the panel."""

    standardises: bool
    """Whether that helped when the training sites were left out in turn."""
    known: Table
    """The training values of all sites together, in order."""
    patterns: Table
    """The mean view within sites of each class, or of each third of the outcome."""
    pooled_patterns: Table
    """The same of the views among all training samples."""
    spreads: Vector
    """The variance along those patterns within a site: of samples of one class, and of all."""
    controls: Table
    """The mean and the standard deviation of the controls' views; no rows if no class is the controls."""

    @classmethod
    def learn(cls, values: np.ndarray, sites: np.ndarray, outcome: Outcome, *, standardises: bool) -> Self:
        views, bands = views_within_sites(values, sites), outcome.bands
        filled = fill_gaps(values, finite_medians(values))
        patterns, pooled = (_means_by(bands, one) for one in (views, robust_views(filled)))
        cells = np.unique(sites, return_inverse=True)[1] * len(patterns) + bands
        spreads = [_spread(one, patterns) for one in (views_within_sites(values, cells), views)]
        control = control_class(outcome) if isinstance(outcome, Classes) else None
        of_controls = views[bands == control]
        return cls(
            standardises=standardises,
            known=np.sort(filled, axis=0),
            patterns=patterns,
            pooled_patterns=pooled,
            spreads=np.array(spreads),
            controls=np.zeros(0) if control is None else np.array([of_controls.mean(axis=0), of_controls.std(axis=0)]),
        )

    def route(self, values: np.ndarray, standardise: bool | None, is_control: np.ndarray | None = None) -> Route:
        """For the samples of one site. With `standardise` None, the training sites and the batch decide."""
        if is_control is not None:
            note = f"These samples are standardised on their {counted(int(is_control.sum()), 'control')}."
            return Route(Way.CONTROLS, self._views_by_controls(values, is_control), note)
        single = Route(Way.SINGLE_SAMPLE, views_among(self.known, values))
        if not (self.standardises if standardise is None else standardise):
            return single
        if len(values) < FEWEST_SAMPLES:
            too_few = f"Standardising a site needs {FEWEST_SAMPLES} of its samples, but there are only {len(values)}."
            if standardise:
                raise InputError(f"{too_few} Add samples, or leave out {option('standardise')}.")
            return single._replace(note=f"{too_few} So each is predicted by itself, which did worse in training.")
        return self._standardised(values, single, is_forced=bool(standardise))

    def check(self, n_features: int) -> None:
        for name in ("known", "patterns", "pooled_patterns"):
            self.require_shapes({name: (max(1, len(getattr(self, name))), n_features)})
        self.require_shapes({"spreads": (2,), "controls": (2 if len(self.controls) else 0, n_features)})

    def _standardised(self, values: np.ndarray, single: Route, *, is_forced: bool) -> Route:
        views = views_within_sites(values, np.zeros(len(values)))
        done = f"These {len(values)} samples are standardised together, as one site"
        if not self._seems_one_sided(views):
            return Route(Way.STANDARDISED, views, f"{done}. That assumes a mix of outcomes like the study's.")
        if self._lies_at_one_side(single.views) and not is_forced:
            note = "These samples seem to have all one outcome, so each is predicted by itself, and not standardised."
            return single._replace(note=note)
        note = (
            f"{done}, but the panel's features do not vary together as they do in a mixed cohort. Either the panel "
            "does not work there; or nearly all have one outcome, and then many are predicted wrongly. In that case "
            f"add other samples of the site, or name its controls with {option('controls')}."
        )
        return Route(Way.STANDARDISED, views, note, seems_one_sided=True)

    def _seems_one_sided(self, views: np.ndarray) -> bool:
        """Markers of one outcome rise and fall together only where that outcome varies."""
        (one_sided, mixed), freedom = self.spreads, len(views) - 1
        by_chance = mixed * stats.chi2.ppf(_SUSPICIOUS_P, freedom) / freedom
        return bool(_spread(views, self.patterns) < min(by_chance, one_sided + _NEAR_ONE_SIDED * (mixed - one_sided)))

    def _lies_at_one_side(self, pooled_views: np.ndarray) -> bool:
        centre = pooled_views.mean(axis=0)
        length, lengths = np.linalg.norm(centre), np.linalg.norm(self.pooled_patterns, axis=1)
        is_aligned = self.pooled_patterns @ centre > _LEAST_COSINE * length * lengths
        return bool((is_aligned & (length < _MOST_LENGTH * lengths) & (lengths < _MOST_LENGTH * length)).any())

    def _views_by_controls(self, values: np.ndarray, is_control: np.ndarray) -> np.ndarray:
        """Moved and stretched so that these controls lie as the study's did."""
        if not len(self.controls):
            raise InputError(f"{option('controls')} needs a model that has a class of controls. Leave it out.")
        if is_control.sum() < FEWEST_CONTROLS:
            raise InputError(
                f"{option('controls')} must name {FEWEST_CONTROLS} samples of each site, but names {is_control.sum()}."
            )
        views, (means, spreads) = views_within_sites(values, np.zeros(len(values))), self.controls
        own = views[is_control]
        # Few controls tell their spread badly, so the stretch is drawn towards 1, as if by five more of them.
        variances = (len(own) * own.var(axis=0) + FEWEST_CONTROLS * spreads**2) / (len(own) + FEWEST_CONTROLS)
        stretch = np.divide(spreads, np.sqrt(variances), out=np.ones(len(spreads)), where=variances > 0)
        return means + stretch * (views - own.mean(axis=0))


def views_among(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The robust view that each value would have among the known ones, which are in order. A gap gets their median."""
    filled, of_known = fill_gaps(values, finite_medians(known)), robust_views(known)
    return np.column_stack([np.interp(*one) for one in zip(filled.T, known.T, of_known.T, strict=True)])


def _means_by(bands: np.ndarray, views: np.ndarray) -> np.ndarray:
    return np.array([views[bands == band].mean(axis=0) for band in range(bands.max() + 1)])


def _spread(views: np.ndarray, patterns: np.ndarray) -> float:
    return float((views @ patterns.T).var(axis=0, ddof=1).sum())
