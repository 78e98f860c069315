"""A finished fold at the user's cutoffs. It gives what the fold would have given, had it been trained with the aims."""

from dataclasses import replace

from arise_jax.data.cohort import Cohort
from arise_jax.evaluation.calibrated import DRAWS
from arise_jax.evaluation.preparation import aims_need_standardising
from arise_jax.evaluation.running.jobs import BOTH, PANEL, FoldRecord, named_for, possible_way
from arise_jax.model.cutoffs import Aims
from arise_jax.model.sites import Way

IN_BANDS = "bands"
"""The name of the panel's forecast whose calls are positions among the `BANDS`."""


def aimed(record: FoldRecord, aims: Aims, cohort: Cohort) -> FoldRecord:
    """The calls of forecasts with clinical predictors stay the learner's own, since only their order is scored."""
    if not aims.n_cutoffs or record.failure is not None:
        return record
    labels, forecasts = cohort.labels, dict(record.forecasts)
    n_samples = len(forecasts[PANEL].calls)
    can_standardise = possible_way(Way.STANDARDISED, n_samples) is Way.STANDARDISED
    if can_standardise and aims_need_standardising(aims, record.evidence, cohort):
        record = replace(record, is_standardised=True)
        forecasts |= {name: forecasts[named_for(Way.STANDARDISED, name)] for name in {PANEL, BOTH} & set(forecasts)}

    ways = {PANEL: record.way} | {way.value: possible_way(way, n_samples) for way in Way if way.value in forecasts}
    ways |= {name: Way.STANDARDISED for name in DRAWS if name in forecasts}  # they keep that predictor's cutoffs
    for name, way in ways.items():
        forecast, bands = forecasts[name], record.evidence[way].bands(aims, labels)
        of_positive = forecast.predictions[:, labels.positive]
        forecasts[name] = forecast._replace(calls=labels.calls(forecast.predictions, bands.rule_in))
        if name == PANEL:
            forecasts[IN_BANDS] = forecast._replace(calls=bands.positions(of_positive))
    return replace(record, forecasts=forecasts)
