"""A model's predictions for new samples, with the reasons to doubt them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.adjustment import Adjustment
from arise_jax.data.values import mean_of_known, usable_spread
from arise_jax.evaluation.familiarity import Familiarity
from arise_jax.evaluation.new_samples import NewSamples
from arise_jax.evaluation.predictor import Forecast
from arise_jax.evaluation.site_rule import Way
from arise_jax.findings import Action, Code, Finding
from arise_jax.wording import counted, some

if TYPE_CHECKING:
    from arise_jax.evaluation.model import PanelModel

OFF_SCALE, MOSTLY_MISSING, ONE_SIDED = "off the training scale", "much of the panel missing", "batch may be one-sided"


class Assessment(NamedTuple):
    table: pd.DataFrame
    """That of `PanelModel.predict`."""
    forecast: Forecast
    values: np.ndarray
    """The panel's, on the scale of `familiarity`."""
    scaled: np.ndarray
    """And as the predictor gets them, but for a site's standardising."""
    familiarity: Familiarity
    findings: list[Finding]


def assess(
    model: "PanelModel", samples: NewSamples, standardise: bool | None, times: Sequence[float] = ()
) -> Assessment:
    values, nuisance = samples.panel_values(model), samples.nuisance(model)
    clinical, is_control = samples.clinical_table(model), samples.is_control()
    scaled, familiarity = model.scaling.apply(values, nuisance), model.familiarity or _inferred_familiarity(model)
    if model.familiarity is None and not isinstance(model.scaling.adjustment, Adjustment):
        values = model.scaling.adjustment.apply(values, nuisance)  # the only scale that it knows

    doubts = pd.DataFrame({OFF_SCALE: False, MOSTLY_MISSING: familiarity.lacks_much(values), ONE_SIDED: False})
    tables, forecasts, by_site = [], [], samples.rows_by_site()
    for site, rows in by_site.items():
        predictor, route = model.for_site(scaled[rows], standardise, None if is_control is None else is_control[rows])
        if route.note is not None:
            caution(route.note if site is None else f"Site {site!r}: {route.note}")
        forecast = predictor.forecast(route.views, None if clinical is None else clinical.iloc[rows])
        table = predictor.table(forecast)
        if len(times):
            table = table.assign(**predictor.survival_table(forecast, times, with_clinical=clinical is not None))
        if model.sites is not None:
            table["standardised"] = route.way is not Way.SINGLE_SAMPLE
        if route.way is Way.SINGLE_SAMPLE:
            doubts.loc[rows, OFF_SCALE] = familiarity.is_off_scale(values[rows])
        doubts.loc[rows, ONE_SIDED] = route.seems_one_sided
        tables.append(table)
        forecasts.append(forecast)

    as_given = np.argsort(np.concatenate(list(by_site.values())))
    table = pd.concat(tables).iloc[as_given].set_axis(samples.X.index)
    if doubts.any(axis=None):
        table["warning"] = ["; ".join(doubts.columns[row]) for row in doubts.to_numpy()]
    shifts = familiarity.shifts(values[doubts[OFF_SCALE]])
    findings = list(_findings(doubts.set_axis(samples.X.index), shifts, model.features))
    forecast = Forecast(*(np.concatenate(arrays)[as_given] for arrays in zip(*forecasts, strict=True)))
    return Assessment(table, forecast, values, scaled, familiarity, findings)


def _findings(doubts: pd.DataFrame, shifts: np.ndarray, features: list[str]) -> Iterator[Finding]:
    off_scale, lacking = doubts.index[doubts[OFF_SCALE]], doubts.index[doubts[MOSTLY_MISSING]]
    if len(off_scale):
        furthest = int(np.nanargmax(np.abs(shifts)))
        yield Finding(
            Code.OFF_SCALE,
            Action.DOUBTED,
            f"The values of {counted(len(off_scale), 'sample')} lie off the training scale, so the predictions cannot "
            f"be trusted: {some(off_scale)}. Their {features[furthest]!r} is {abs(shifts[furthest]):.3g} standard "
            f"deviations {'above' if shifts[furthest] > 0 else 'below'} its training mean.",
            "Check for counts in place of logarithms, other units, or another platform.",
            samples=tuple(map(str, off_scale)),
        )
    if len(lacking):
        yield Finding(
            Code.PANEL_MISSING,
            Action.DOUBTED,
            f"Much of the panel is missing in {counted(len(lacking), 'sample')}: {some(lacking)}.",
            "Medians stand in, so the predictions are less sure than they look.",
            samples=tuple(map(str, lacking)),
        )


def _inferred_familiarity(model: "PanelModel") -> Familiarity:
    """For a model that was saved without one. A feature is highest in the class whose odds it raises most."""
    scaling, steps = model.scaling, np.eye(len(model.features))
    raised, lowered = (model.predictor.forecast(sign * steps).predictions for sign in (1, -1))
    change = np.log(np.maximum(raised, np.finfo(float).tiny)) - np.log(np.maximum(lowered, np.finfo(float).tiny))
    means, spreads = scaling.means, scaling.scales
    if isinstance(scaling.adjustment, Adjustment):
        known = scaling.adjustment.ascending
        means = np.nan_to_num(mean_of_known(known, axis=0))
        spreads = usable_spread(np.nan_to_num(np.sqrt(mean_of_known((known - means) ** 2, axis=0))), means)
    contrasts = np.column_stack([change.argmax(axis=1), change.argmin(axis=1)])
    return Familiarity.of_normal(means, spreads, model.prior.min(), contrasts)
