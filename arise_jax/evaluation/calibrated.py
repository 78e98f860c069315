"""What a study does for calibration: it sums up the training samples, and tries it at each site that it leaves out."""

from arise_jax.data.cohort import Cohort
from arise_jax.data.preparation.learned import views_within_sites
from arise_jax.data.splits import PreparedPart
from arise_jax.learners.base import Learned
from arise_jax.model.transfer import TrainingSummary, share_that_is_real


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
