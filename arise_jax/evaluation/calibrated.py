"""What a study does for calibration: it sums up the training samples, and tries it at each site that it leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.outcomes.scores import Measured, Repeat, Statistic
from arise_jax.data.preparation.learned import views_within_sites
from arise_jax.data.splits import OuterFold, PreparedPart
from arise_jax.evaluation.scores import Scheme
from arise_jax.learners.base import Learned
from arise_jax.model.panel import PanelModel
from arise_jax.model.predictor import Forecast
from arise_jax.model.sites import Way
from arise_jax.model.transfer import TrainingSummary, fewest_known, share_that_is_real, transfer

CALIBRATED = "calibrated"
DRAWS = tuple(f"{CALIBRATED}, draw {number}" for number in range(1, 21))
"""The names in a record of the forecasts after each draw of the known samples."""
KNOWN_OF_CLASS, KNOWN_OF_GRADED = 5, 20
"""How many known samples a draw takes: of each class, or else in all."""


class Draw(NamedTuple):
    """Positions among one site's samples. No patient is in both."""

    known: np.ndarray
    scored: np.ndarray


def training_summary(
    learned: Learned, part: PreparedPart, cohort: Cohort, within_sites: bool = False
) -> TrainingSummary | None:
    """Of the part's values in the assay's units. A model needs a scorecard and inner folds to have one."""
    predictor, rows, values = learned.predictor, part.split.train, part.fold.train.values
    if predictor.scorecard is None or not len(learned.held_out_rows):
        return None
    sites = cohort.sites[rows] if within_sites and cohort.sites is not None else None
    views = None if sites is None else views_within_sites(values, sites)
    outcome, fitted = cohort.outcome.take(rows), predictor.forecast(values if views is None else views).predictions
    real_share = share_that_is_real(fitted, outcome, learned.held_out, cohort.outcome.take(learned.held_out_rows))
    return TrainingSummary.learn(predictor, values, outcome, real_share, sites, views)


def draw_known(outcome: Outcome, patients: np.ndarray, rng: np.random.Generator) -> Draw:
    """A patient gives one known sample of a class at most, and half of each class's patients stay to be scored."""
    groups = outcome.strata if outcome.n_classes else np.zeros(len(outcome), int)
    patient_of = np.unique(patients, return_inverse=True)[1]
    samples = np.full((patient_of.max() + 1, groups.max() + 1), -1)
    for row in rng.permutation(len(outcome)):
        samples[patient_of[row], groups[row]] = row
    has_sample = samples >= 0
    spare = has_sample.sum(axis=0) // 2
    wanted, known = np.full(len(spare), KNOWN_OF_CLASS if outcome.n_classes else KNOWN_OF_GRADED), []
    for patient in rng.permutation(len(samples)):
        gives = has_sample[patient] & (wanted > 0)
        if gives.any() and spare[has_sample[patient]].all():
            known += samples[patient, gives].tolist()
            wanted, spare = wanted - gives, spare - has_sample[patient]
    return Draw(np.sort(known).astype(np.intp), np.flatnonzero(~np.isin(patient_of, patient_of[known])))


def draws_at(cohort: Cohort, fold: OuterFold) -> dict[str, Draw]:
    """Those of the site that the fold leaves out, by name. A site that is too small to spare enough has none."""
    outcome, patients = cohort.outcome.take(fold.split.test), cohort.patients[fold.split.test]
    rng = np.random.default_rng([fold.seed, 2])
    draws = {name: draw_known(outcome, patients, rng) for name in DRAWS}
    return {name: draw for name, draw in draws.items() if len(draw.known) >= fewest_known(outcome)}


def calibrated_forecasts(model: PanelModel, panel: np.ndarray, cohort: Cohort, fold: OuterFold) -> dict[str, Forecast]:
    """Of the site that the fold leaves out. A calibration that is refused gives none."""
    if model.sites is None or model.summary is None:
        return {}
    values = model.scaling.apply_to_rows(cohort, panel, fold.split.test)
    outcome, forecasts = cohort.outcome.take(fold.split.test), {}
    for name, (known, _) in draws_at(cohort, fold).items():
        moved = transfer(
            model.transferable, model.summary, values[known], outcome.take(known), model.standardises_sites
        )
        if moved.flaw is None:
            forecasts[name] = moved.predictor.forecast(values)
    return forecasts


def measured_calibrated(
    statistic: Statistic,
    cohort: Cohort,
    folds: Sequence[OuterFold],
    by_fold: Sequence[Mapping[str, Forecast]],
    like: Measured,
) -> tuple[Measured, np.ndarray]:
    """A score after calibration; and each site's, which is NaN for one too small. `like` is any other of these folds.

    A site's score is the mean of its draws. Where a calibration was refused, the samples are taken as they are.
    """
    by_site, influence = np.full(len(folds), np.nan), np.zeros(cohort.n_samples)
    for place, (fold, forecasts) in enumerate(zip(folds, by_fold, strict=True)):
        values, test = [], fold.split.test
        for name, (_, scored) in draws_at(cohort, fold).items():
            forecast = forecasts.get(name, forecasts[Way.SINGLE_SAMPLE.value])
            part = Repeat(test, np.zeros(len(test), int), *forecast).take(scored)
            value, by_sample = Scheme.FROZEN.estimate(statistic, cohort.outcome, part)
            if not np.isnan(value):
                values.append(value)
                influence[part.rows] += by_sample
        if values:
            by_site[place] = np.mean(values)
            influence[test] /= len(values)
    known = by_site[~np.isnan(by_site)]
    by_patient = np.bincount(cohort.patients, influence) / max(1, len(known))
    mean = known.mean() if len(known) else np.nan
    return replace(like, by_repeat=np.array([mean]), by_fold=known, influence=by_patient[None]), by_site
