"""Moving a scorecard to a new site or assay, from a few samples of known outcome.

A feature's points are proportional to its height: its place among the training samples, with mean 0 and variance 1.
Heights mean the same on every assay, so a calibration finds which new values have which heights:

1. Each feature gets the line that gives the known samples the heights that such samples had in training.
2. So few samples give noisy lines. As far as they agree with the training lines, those are kept, unless the study
   has shown that sites differ.
3. As far as they do not, each feature's weight follows how well it goes with the outcome on the new assay. It
   never changes its sign.

The score keeps its centre and its spread, so the cutoffs and the way from a score to a risk stay as they are.
"""

from dataclasses import replace
from enum import Enum, auto
from itertools import combinations
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.spatial.distance import pdist

from arise_jax.classifiers.discriminant import CORRELATION_WEIGHT
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.scores import rank_correlations
from arise_jax.data.values import Scaling, fill_gaps, finite_medians, mean_of_known, robust_views, standard_scores
from arise_jax.kernels import lines as kernel
from arise_jax.model.agreement import Agreement
from arise_jax.model.predictor import Predictor
from arise_jax.model.scorecard import Scorecard
from arise_jax.support.schema import Matrix, OfPanel, Probability, Vector, require_ascending

FEWEST_KNOWN, FEWEST_GRADED = 5, 10
"""The known samples that a calibration needs in all: for classes, and for survival or a continuous outcome."""
_FEWEST_VALUES = 3
# In heights: how far a group's mean usually lies from that in training, at a site that differs.
_DRIFT = 0.35
# The known samples choose among these multiples of its variance, of which 1 is the likeliest beforehand.
_DRIFT_DOUBLINGS = np.arange(-3.0, 3.0)
# From n samples, a line's level and shape have a squared error of this many variances over n. Its spread adds to that.
_LINE_NOISE = 2.0
# In multiples of that squared error. Between these, the old lines give way to the new.
_NO_CHANGE, _CLEAR_CHANGE = 1.5, 4.0
_LEAST_VARIANCE, _LEAST_SHARE, _FEW_POINTS = 0.02, 0.5, 0.2
# A feature is flat if it was stretched this many times less than the panel, and by so many deviations less.
_FLAT_RATIO, _FLAT_DEVIATIONS = 10.0, 4.0
_SD_PER_QN = 2.22
# Values that are all alike are no surprise if training samples would have been so at least this often.
_RARELY = 0.01
CLEAR_PANEL, _CLEAR_MARKER = 1.2, 2.4
"""The agreement with the outcome that shows a direction, in standard errors. One panel is tested, but many markers."""
# A marker is backwards only if it leans so far against the outcome, since a reversed neighbour could make it seem so.
_LEANING = 0.5


class Lines(NamedTuple):
    """The kernel's `Lines`, of NumPy's arrays."""

    knots: np.ndarray
    heights: np.ndarray

    def at(self, values: np.ndarray) -> np.ndarray:
        return kernel.Lines(*self).at(values)  # type: ignore[arg-type, return-value]


class Flaw(Enum):
    """Why a calibration makes no sense."""

    TOO_FEW = auto()
    BACKWARDS = auto()
    """The panel as a whole runs against the outcome, as with Ct values or swapped labels."""
    SWAPPED = auto()
    """Two of several classes lie the wrong way round."""
    UNRELATED = auto()
    """The panel does not follow the outcome, though by its study it clearly should."""
    FLAT = auto()
    """Most of the panel is flat."""


class TrainingSummary(OfPanel):
    """What a calibration needs to know of the training samples. Its size does not depend on their number.

    A group is a class, or one end of a graded outcome: see `Predictor.memberships`.
    """

    knots: Annotated[Matrix, "features knots"]
    heights: Annotated[Matrix, "features knots"]
    """With `knots`, the lines that give a sample's heights if the assay has not changed."""
    card_heights: Annotated[Matrix, "features knots"]
    """The heights at the knots of the predictor's scorecard."""
    spreads: Annotated[Vector, "features"]
    """The standard deviation of each feature's clipped values, within a site."""
    means: Annotated[Matrix, "groups features"]
    """Each group's mean heights."""
    covariance: Annotated[Matrix, "features features"]
    """Of the heights of samples that have the same outcome."""
    kurtoses: Annotated[Vector, "features"]
    """Of those heights too. The higher it is, the less a few samples tell of a feature's spread."""
    floors: Annotated[Vector, "features"]
    at_floor: Annotated[Matrix, "groups features"]
    """A floor is the rounded 5% quantile. This share of each group is no higher, which for sparse counts is most."""
    real_share: Probability
    """How much of the groups' differences held-out samples showed. Selection inflates them in training."""

    @classmethod
    def learn(
        cls,
        predictor: Predictor,
        values: np.ndarray,
        outcome: Outcome,
        real_share: float,
        sites: np.ndarray | None = None,
        views: np.ndarray | None = None,
    ) -> Self:
        """`sites` and `views` are for a predictor that was fitted to views within sites, and not to the values."""
        card, memberships = _card_of(predictor), predictor.memberships(outcome)
        values = fill_gaps(values, finite_medians(values))
        lines, inputs = _fitted_lines(values), values if views is None else views
        of_card = _height_lines(card, inputs, lines if views is None else _fitted_lines(views))
        unchanged = of_card if views is None else Lines(lines.knots, of_card.at(lines.heights.T).T)
        heights = of_card.at(inputs)
        by_site = [values] if sites is None else [values[sites == site] for site in np.unique(sites)]
        spreads = np.median([one.clip(*np.quantile(one, [0.05, 0.95], axis=0)).std(axis=0) for one in by_site], axis=0)
        means = np.linalg.lstsq(memberships, heights)[0]
        residuals = heights - memberships @ means
        return cls(
            knots=unchanged.knots,
            heights=unchanged.heights.round(3),
            card_heights=of_card.heights.round(3),
            # A feature that is rare at most sites has no spread once it is clipped.
            spreads=np.where(spreads > 0, spreads, values.std(axis=0)),
            means=means.round(3),
            covariance=(residuals.T @ residuals / max(1, len(values) - len(means))).round(3),
            kurtoses=(standard_scores(residuals) ** 4).mean(axis=0).round(1),
            floors=lines.knots[:, 0],
            at_floor=np.linalg.lstsq(memberships, values <= lines.knots[:, 0])[0].round(3),
            real_share=round(real_share, 3),
        )

    @property
    def lines(self) -> Lines:
        return Lines(self.knots, self.heights)

    @property
    def variances(self) -> np.ndarray:
        return np.diag(self.covariance) + _LEAST_VARIANCE

    def expected(self, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean heights of new samples with those outcomes, as samples × features; and each feature's variance."""
        # A height has a variance of 1 in new samples too, so what the outcome does not explain is left to chance.
        inflated = (1 - self.real_share**2) * np.maximum(1 - self.variances, 0)
        return self.real_share * memberships @ self.means, self.variances + inflated

    def check(self, n_features: int, n_classes: int) -> None:
        self.require_axes(features=n_features)
        require_ascending(knots=self.knots.T)
        if (self.spreads < 0).any() or (np.diag(self.covariance) < 0).any():
            raise ValueError("its spreads and variances cannot be negative")


class Transfer(NamedTuple):
    """A calibration, and what the known samples showed. With a `flaw` it should be refused."""

    predictor: Predictor
    """Its scorecard has knots in the new assay's units."""
    summary: TrainingSummary
    is_forwards: np.ndarray
    is_backwards: np.ndarray
    is_suspect: np.ndarray
    """Which features clearly run the study's way; which against it, and so get no points; and which lean against it."""
    is_flat: np.ndarray
    """Which features hardly vary, or are missing. They get no points."""
    flaw: Flaw | None
    n_needed: int
    checks_direction: bool = False
    """False if the known samples all have one outcome, so that nothing can be seen to run backwards."""
    agreement: float = 0.0
    """How well the scores follow the outcome, in standard errors."""
    is_weak: bool = False
    """Whether that is suspiciously less than the study lets one expect."""
    swapped: tuple[int, ...] = ()
    """The two classes, of more than two, that most likely lie the wrong way round, if any do."""


def share_that_is_real(fitted: np.ndarray, outcome: Outcome, held_out: np.ndarray, truth: Outcome) -> float:
    """How well held-out predictions follow their `truth`, over how well the training samples' own follow theirs."""
    own, honest = (
        np.nan_to_num(rank_correlations(predictions[:, : held_out.shape[1]], one.coding)).mean()
        for predictions, one in [(fitted, outcome), (held_out, truth)]
    )
    return float(np.clip(honest / own, 0, 1)) if own > 0 else 0.0


def fewest_known(outcome: Outcome) -> int:
    return FEWEST_KNOWN if outcome.n_classes else FEWEST_GRADED


def transfer(
    predictor: Predictor, summary: TrainingSummary, values: np.ndarray, outcome: Outcome, sites_differ: bool = False
) -> Transfer:
    """Calibrate a predictor on the panel's `values` of known samples, in which higher is more and NaN is missing.

    If the study has shown that `sites_differ`, its pooled lines serve no site, and nothing of them is kept.
    """
    n_needed, nothing = fewest_known(outcome), np.zeros(values.shape[1], bool)
    values = np.where(np.isfinite(values), values, np.nan)
    is_measured = ~np.isnan(values).all(axis=1)
    if is_measured.sum() < n_needed:
        return Transfer(predictor, summary, nothing, nothing, nothing, nothing, Flaw.TOO_FEW, n_needed)
    known = _Known.of(summary, values[is_measured], predictor.memberships(outcome)[is_measured])
    weights = _Weights.of(_card_of(predictor), summary)

    is_flat, is_absent = known.flat_features()
    is_readable = ~is_flat & ~is_absent
    own, stretches = known.own_lines(is_readable, is_absent)
    kept = np.zeros(len(is_flat)) if sites_differ else known.shares_to_keep(own, is_readable, weights.slopes)
    lines = known.blended(own, kept)

    is_suspect = is_readable & (known.markers.observed < -_LEANING)
    is_backwards = is_suspect & known.with_others(is_readable).is_backwards
    slopes = weights.slopes * is_readable[:, None]
    panel = known.score_agreement(own, slopes)
    pairs = known.backwards_pairs(own, slopes) if outcome.n_classes > 2 else {}
    flaws = {
        Flaw.FLAT: is_flat.mean() > 0.5 or not is_readable.any(),
        # Among many samples, noise that happens to lean backwards is still plainly noise.
        Flaw.BACKWARDS: panel.observed < -CLEAR_PANEL and not panel._replace(observed=-panel.observed).is_lost,
        Flaw.SWAPPED: any(pair.is_clearly_backwards for pair in pairs.values()),
        Flaw.UNRELATED: panel.is_lost,
    }

    drifts = known.drifts(lines, is_readable & ~is_backwards, kept)
    card = weights.after(drifts, summary).card(lines, is_flat | is_backwards)
    summary = replace(
        summary,
        knots=card.knots,
        heights=lines.heights.round(3),
        card_heights=lines.heights.round(3),
        spreads=summary.spreads * stretches,
        floors=card.knots[:, 0],
        means=(summary.means + drifts).round(3),
    )
    return Transfer(
        predictor.with_scorecard(card),
        summary,
        is_forwards=is_readable & known.markers.is_forwards,
        is_backwards=is_backwards,
        is_suspect=is_suspect,
        is_flat=is_flat,
        flaw=next((flaw for flaw, is_found in flaws.items() if is_found), None),
        n_needed=n_needed,
        checks_direction=known.varies,
        agreement=float(panel.observed),
        is_weak=bool(panel.is_weak),
        swapped=min(pairs, key=lambda pair: pairs[pair].observed, default=()),
    )


class _Known(NamedTuple):
    """The known samples, and what training lets one expect of them."""

    summary: TrainingSummary
    values: np.ndarray
    memberships: np.ndarray
    is_known: np.ndarray
    log_stretches: np.ndarray
    """Of each feature's spread, against that of such samples in training; NaN if it has none."""
    spreads: np.ndarray
    """The standard deviations that their heights should have."""
    views: np.ndarray
    """Their `robust_views` among themselves."""
    markers: Agreement
    """How well each feature follows the outcome."""

    @classmethod
    def of(cls, summary: TrainingSummary, values: np.ndarray, memberships: np.ndarray) -> Self:
        is_known = ~np.isnan(values)
        expected, variances = summary.expected(memberships)
        spreads = np.sqrt(_variances(np.where(is_known, expected, np.nan)) + variances)
        has_spread = (np.fmax.reduce(values) > np.fmin.reduce(values)) & (summary.spreads > 0)
        has_spread &= is_known.sum(axis=0) >= _FEWEST_VALUES
        stretches = np.sqrt(_variances(values)) / spreads / np.where(has_spread, summary.spreads, np.nan)
        views = np.full(values.shape, np.nan)
        for feature, rows in enumerate(is_known.T):
            views[rows, feature] = robust_views(values[rows, feature])
        pattern = memberships @ summary.means
        markers = Agreement.of(views[:, :, None], pattern[:, :, None], summary.real_share, variances[:, None, None])
        return cls(summary, values, memberships, is_known, np.log(stretches), spreads, views, markers)

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.memberships, axis=0).any())

    def flat_features(self) -> tuple[np.ndarray, np.ndarray]:
        """Which features are flat; and which are absent from all these samples, as rare ones may be by chance."""
        summary, is_constant = self.summary, np.isnan(self.log_stretches)
        chances = np.where(self.is_known, (self.memberships @ summary.at_floor).clip(0, 1), 1).prod(axis=0)
        is_floor = ~self.is_known | (self.values == 0) | np.isclose(self.values, summary.floors, atol=0)
        is_absent = is_constant & is_floor.all(axis=0) & (chances >= _RARELY) & self.is_known.any(axis=0)
        is_faint = self._faint_features()
        # A rare feature may be faint because one sample has a trace of it.
        is_absent |= is_faint & (summary.at_floor.max(axis=0) > 0.5) & (np.fmin.reduce(self.values) == 0)
        return (is_constant | is_faint) & ~is_absent, is_absent

    def _faint_features(self) -> np.ndarray:
        """A dead probe still has a little noise, which must not be stretched to a whole line."""
        logs = self.log_stretches
        known = logs[~np.isnan(logs), None]
        if len(known) < 2:
            return np.zeros(len(logs), bool)
        # Rousseeuw and Croux's Qn and the upper quartile both hold up if half of the panel is dead.
        deviation = _SD_PER_QN * np.quantile(pdist(known), 0.25) if len(known) > 2 else 0
        usual = np.quantile(known, 0.75, method="higher")
        is_faint = logs < usual - max(np.log(_FLAT_RATIO), _FLAT_DEVIATIONS * deviation)
        # Other features may be in other units. These are alive if they are as in training, or follow the outcome.
        knots, medians = self.summary.knots, finite_medians(self.values)
        is_faint &= (np.abs(logs) > np.log(_FLAT_RATIO) / 2) | (medians < knots[:, 0]) | (medians > knots[:, -1])
        together = self.markers.observed[is_faint].sum() / np.sqrt(max(1, is_faint.sum()))
        return is_faint & (np.abs(self.markers.observed) < _CLEAR_MARKER) & (together < _CLEAR_MARKER)

    def with_others(self, is_readable: np.ndarray) -> Agreement:
        """How well each feature follows what the outcome and the other features together let one expect of it."""
        heights, expected = self.views * self.spreads, self.summary.expected(self.memberships)[0]
        residuals = np.nan_to_num(heights - expected + expected.mean(axis=0)) * is_readable
        is_linked = np.outer(is_readable, is_readable) | np.eye(len(is_readable), dtype=bool)
        precision = np.linalg.inv(_weakened(self._covariance * is_linked))
        variances = 1 / np.diag(precision)
        pattern = expected + residuals - residuals @ precision * variances
        return Agreement.of(heights[:, :, None], pattern[:, :, None], 1.0, variances[:, None, None])

    def own_lines(self, is_readable: np.ndarray, is_absent: np.ndarray) -> tuple[Lines, np.ndarray]:
        """The lines that these samples alone would give; and by how much each feature's scale was stretched."""
        summary, logs = self.summary, self.log_stretches
        common = np.median(logs[is_readable]) if is_readable.any() else 0.0
        deviations = np.where(is_readable, logs - common, 0)
        # An assay stretches its features much alike, so what sampling explains of their differences is taken out.
        noise = 0.5 / np.maximum(self.is_known.sum(axis=0) - 1, 1)
        between = max(0.0, (deviations**2 - noise)[is_readable].sum() / max(1, is_readable.sum()))
        by_chance = deviations * noise / (noise + between)

        # An absent feature keeps its training line, from the new floor and at the panel's stretch.
        floors = np.nan_to_num(np.fmin.reduce(self.values))[:, None]
        knots = floors + np.exp(common) * (summary.knots - summary.floors[:, None]) * is_absent[:, None]
        heights = summary.heights * is_absent[:, None]
        expected, shares = summary.expected(self.memberships)[0], self._shares()
        for feature in np.flatnonzero(is_readable):
            rows = self.is_known[:, feature]
            knots[feature], heights[feature] = _line_through(
                self.values[rows, feature],
                shares[rows, feature],
                level=shares[:, feature] @ expected[:, feature],
                spread=self.spreads[feature] * np.exp(by_chance[feature]),
                heights=summary.card_heights[feature],
            )
        return Lines(knots, heights), np.exp(common + deviations - by_chance)

    def shares_to_keep(self, own: Lines, is_readable: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """How much of each old line stays. It is all, if the `own` lines differ from them by no more than chance."""
        summary, shares = self.summary, self._shares()
        differences = np.nan_to_num(own.at(self.values) - summary.lines.at(self.values)) * is_readable
        variances, of_spread = summary.expected(self.memberships)[1], np.maximum(summary.kurtoses - 1, 0) / 4
        changes = (differences**2).sum(axis=0) / ((_LINE_NOISE + of_spread) * variances)
        is_changed = changes > _CLEAR_CHANGE
        # One feature in other units should not pull the others from their lines.
        is_counted = is_readable & ~(is_changed & (is_changed.sum() == 1))
        of_lines = changes[is_counted].mean() if is_counted.any() else np.inf

        # Small shifts add up if they all move the score one way.
        shifts = ((shares * differences).sum(axis=0) * is_counted) @ slopes
        noise = np.vdot(slopes, (self._covariance * (shares.T @ shares)) @ slopes)
        of_scores = shifts @ shifts / (_LINE_NOISE * noise) if noise > 0 else 0
        return np.interp(max(of_lines, of_scores), [_NO_CHANGE, _CLEAR_CHANGE], [1, 0]) * ~is_changed

    def blended(self, own: Lines, kept: np.ndarray) -> Lines:
        """Lines that are that share of the old ones, and for the rest these."""
        old = self.summary.lines
        knots = np.sort(np.hstack([own.knots, np.where(kept[:, None] > 0, old.knots, own.knots)]), axis=1)
        exact = Lines(knots, (kept * old.at(knots.T) + (1 - kept) * own.at(knots.T)).T)
        lines = _with_fewer_knots(exact)
        lost = np.nansum(self._shares() * (exact.at(self.values) - lines.at(self.values)), axis=0)
        return Lines(lines.knots, lines.heights + lost[:, None])

    def score_agreement(self, lines: Lines, slopes: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Agreement:
        """How well the scores of those samples follow their outcomes."""
        summary, heights = self.summary, lines.at(self.values[rows])
        scores = np.nan_to_num(heights - mean_of_known(heights, axis=0)) @ slopes
        pattern, noise = self.memberships[rows] @ summary.means @ slopes, slopes.T @ self._covariance @ slopes
        [observed], [expected] = Agreement.of(scores[:, None], pattern[:, None], summary.real_share, noise[None])
        return Agreement(observed, expected)

    def backwards_pairs(self, lines: Lines, slopes: np.ndarray) -> dict[tuple[int, ...], Agreement]:
        """Of classes. The others may lie so well that the panel as a whole still follows the outcome."""
        pairs = combinations(np.flatnonzero(self.memberships.any(axis=0)).tolist(), 2)
        found = {pair: self.score_agreement(lines, slopes, self.memberships[:, pair].any(axis=1)) for pair in pairs}
        return {pair: agreement for pair, agreement in found.items() if agreement.is_backwards}

    def drifts(self, lines: Lines, is_used: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """How far each group's mean heights have likely moved from those of training, as groups × features."""
        summary = self.summary
        residuals = np.nan_to_num(lines.at(self.values) - self.memberships @ summary.means)
        evidence = (residuals / summary.variances).T @ self._design
        log_chances, drifts = -(_DRIFT_DOUBLINGS**2) / 2, []
        for number, variance in enumerate(_DRIFT**2 * 2**_DRIFT_DOUBLINGS):
            precisions = self._precisions(variance)
            effects = np.linalg.solve(precisions, evidence[:, :, None])[:, :, 0]
            complexity = np.linalg.slogdet(precisions)[1] + len(summary.means) * np.log(variance)
            log_chances[number] += ((effects * evidence).sum(axis=1) - complexity)[is_used].sum() / 2
            drifts.append(effects[:, 1:].T)
        chances = np.exp(log_chances - log_chances.max())
        return np.average(drifts, axis=0, weights=chances) * (1 - kept) * is_used

    @property
    def _covariance(self) -> np.ndarray:
        """Of the heights of new samples that have the same outcome."""
        covariance, variances = self.summary.covariance, self.summary.expected(self.memberships)[1]
        return covariance + np.diag(variances - np.diag(covariance))

    @property
    def _design(self) -> np.ndarray:
        """The columns of a regression of each feature's heights: its level, and then each group's drift."""
        return np.column_stack([np.ones(len(self.values)), self.memberships])

    def _precisions(self, drift_variance: float) -> np.ndarray:
        """Of that regression's coefficients, for each feature. Beforehand, the level may be anything."""
        design = self._design
        prior = np.diag([1e-9, *[1 / drift_variance] * self.memberships.shape[1]])
        return np.einsum("sf,sa,sb->fab", self.is_known / self.summary.variances, design, design) + prior

    def _shares(self) -> np.ndarray:
        """Each sample's weight in each feature's level. A large class may drift, and so swamps no small one."""
        first_rows = np.linalg.inv(self._precisions(_DRIFT**2))[:, 0]
        return self._design @ first_rows.T * self.is_known / self.summary.variances


class _Weights(NamedTuple):
    """A scorecard as a function of heights: a feature's points are its offset + its slope × its height."""

    slopes: np.ndarray
    offsets: np.ndarray
    """Both are features × scores."""

    @classmethod
    def of(cls, card: Scorecard, summary: TrainingSummary) -> Self:
        centre = summary.card_heights.mean(axis=1)
        heights = summary.card_heights - centre[:, None]
        squares = (heights**2).sum(axis=1)
        slopes = (card.points * heights).sum(axis=2) / np.where(squares > 0, squares, np.inf)
        return cls(slopes.T, (card.points.mean(axis=2) - slopes * centre).T)

    def after(self, drifts: np.ndarray, summary: TrainingSummary) -> Self:
        """The weights change as a discriminant's would if the groups' means moved so, but the scores' spread stays."""
        weakened = _weakened(summary.covariance + _LEAST_VARIANCE * np.eye(len(self.slopes)))
        centre = summary.means.mean(axis=0)
        old, new = (summary.means - centre).T, (summary.means - centre + drifts).T
        old_discriminant, new_discriminant = np.linalg.solve(weakened, old), np.linalg.solve(weakened, new)
        # Whatever the learner, its slopes are near some mix of the groups' discriminants.
        mix = np.linalg.lstsq(old.T @ old_discriminant, old.T @ self.slopes, rcond=1e-6)[0]
        free = self.slopes + (new_discriminant - old_discriminant) @ mix
        # A marker may lose its weight, but a few samples never overrule the study on which way it points.
        slopes = np.where(free * self.slopes > 0, free, 0)
        spreads = [np.sqrt(np.vdot(one, weakened @ one)) for one in (self.slopes, slopes)]
        # The way to a risk allows for inflated effects already. A panel that has lost more gives less extreme scores.
        scale = spreads[0] / max(spreads[1], max(summary.real_share, _LEAST_SHARE) * spreads[0]) if spreads[0] else 1.0
        # A discriminant's intercept is minus half the squared distance of its group's mean from the centre.
        intercepts = (old * old_discriminant - scale * new * new_discriminant) @ mix / 2
        intercepts += scale * (free - slopes) * drifts.mean(axis=0)[:, None]
        offsets = self.offsets + intercepts - (scale * slopes - self.slopes) * centre[:, None]
        return self._replace(slopes=scale * slopes, offsets=offsets)

    def card(self, lines: Lines, is_muted: np.ndarray) -> Scorecard:
        points = self.offsets.T[:, :, None] + self.slopes.T[:, :, None] * lines.heights
        return Scorecard.rounded(lines.knots, np.where(is_muted[:, None], 0, points))


def _line_through(
    values: np.ndarray, shares: np.ndarray, level: float, spread: float, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The knots at about those `heights`, and their own, of a line that gives the values that level and spread."""
    distinct, first, counts = np.unique(values, return_index=True, return_counts=True)
    views = spread * robust_views(values)
    curve = views[first] + level - shares @ views
    # Other samples may lie beyond these, as cases do beyond controls. A tie at an end is a limit of the assay.
    slope = np.ptp(curve) / np.ptp(distinct)
    reach = np.ptp(heights) * (counts[[0, -1]] < _FEWEST_VALUES) * np.array([-1, 1])
    ends, end_heights = distinct[[0, -1]] + reach / slope, curve[[0, -1]] + reach
    distinct, curve = np.r_[ends[0], distinct, ends[1]], np.r_[end_heights[0], curve, end_heights[1]]
    reached = heights.clip(curve[0], curve[-1])
    knots = np.interp(reached, curve, distinct)
    if knots[0] == knots[-1]:
        return knots, np.full(len(knots), level)
    return knots, reached + level - shares @ np.interp(values, knots, reached)


def _with_fewer_knots(lines: Lines) -> Lines:
    """Each line loses the knot that it misses least, until five are left."""
    knots, heights = lines
    while knots.shape[1] > kernel.N_KNOTS:
        widths = knots[:, 2:] - knots[:, :-2]
        along = (knots[:, 1:-1] - knots[:, :-2]) / np.where(widths > 0, widths, 1)
        chords = heights[:, :-2] + along * (heights[:, 2:] - heights[:, :-2])
        misses = np.abs(np.column_stack([heights[:, 1], chords, heights[:, -2]]) - heights)
        stays = np.arange(knots.shape[1]) != misses.argmin(axis=1)[:, None]
        knots, heights = knots[stays].reshape(len(knots), -1), heights[stays].reshape(len(knots), -1)
    return Lines(knots, heights)


def _weakened(covariance: np.ndarray) -> np.ndarray:
    return CORRELATION_WEIGHT * covariance + (1 - CORRELATION_WEIGHT) * np.diag(np.diag(covariance))


def _variances(values: np.ndarray) -> np.ndarray:
    """Of each column's known values."""
    squares = np.nansum((values - mean_of_known(values, axis=0)) ** 2, axis=0)
    return squares / np.maximum((~np.isnan(values)).sum(axis=0) - 1, 1)


def _fitted_lines(values: np.ndarray) -> Lines:
    return Lines(*kernel.fit_lines(values, np.ones((len(values), 1), bool), is_view=False))  # type: ignore[arg-type]


def _height_lines(card: Scorecard, inputs: np.ndarray, usual: Lines) -> Lines:
    """The card's own lines, rising and standardised. Where it gives too few points to show one, the `usual` serves."""
    rises = card.points[:, :, -1] - card.points[:, :, 0]
    steepest = np.abs(rises).argmax(axis=0), np.arange(len(card.knots))
    shapes = card.points[steepest] * np.sign(rises[steepest])[:, None]
    shapes = np.where(np.abs(rises[steepest])[:, None] >= _FEW_POINTS, shapes, usual.at(card.knots.T).T)
    scaling = Scaling.of(Lines(card.knots, shapes).at(inputs))
    return Lines(card.knots, scaling.apply(shapes.T).T)


def _card_of(predictor: Predictor) -> Scorecard:
    assert predictor.scorecard is not None
    return predictor.scorecard
