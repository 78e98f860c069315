"""What the user gives of new samples, checked against what a model was trained on."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from arise_jax.data.absent import offer_of_zeros
from arise_jax.data.beyond import HIGH, keeping_marks, measured, sides_of
from arise_jax.data.inputs import as_text, check_matrix, check_per_sample, nuisance_table, term_table
from arise_jax.data.preparation.extremes import CODES, name_cells
from arise_jax.data.preparation.terms import Term
from arise_jax.data.preparation.transform import Transform
from arise_jax.data.values import dense
from arise_jax.model.familiarity import Familiarity, is_in_other_units
from arise_jax.model.matching import under_model_names
from arise_jax.model.sites import Way
from arise_jax.model.undetected import on_their_sides
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, counted, option, some

if TYPE_CHECKING:
    from arise_jax.model.panel import PanelModel

OFF_SCALE = "off the training scale"
# From here on, a code is much likelier than a count that happens to equal it.
UNLIKELY_COUNT = 99_999


class Gravity(Enum):
    DOUBTED = auto()
    """The sample gets its call."""
    WITHHELD = auto()
    """It gets none, unless the user accepts the finding."""
    IMPOSSIBLE = auto()
    """There is nothing to make a call from."""


class Mark(NamedTuple):
    """A reason to doubt the predictions of some new samples."""

    code: Code
    gravity: Gravity
    label: str
    """For the column `warning`. It is empty if the mark rests on the other samples of the file."""
    applies: np.ndarray
    """To which samples."""
    found: str
    advice: str

    def finding(self, samples: pd.Index, consequence: str = "") -> Finding:
        response = f"{self.advice} {consequence}".strip()
        return Finding(self.code, Action.DOUBTED, self.found, response, tuple(map(str, samples[self.applies])))

    def error(self) -> InputError:
        return InputError(f"{self.found} {self.advice}")


class NewSite(NamedTuple):
    """The new samples of one site."""

    name: str | None
    rows: np.ndarray
    """A mask."""
    way: Way
    is_control: np.ndarray | None


class NewSamples(NamedTuple):
    """The arguments of `PanelModel.predict`."""

    X: pd.DataFrame
    batch: Any = None
    covariates: Any = None
    clinical: Any = None
    sites: Any = None
    controls: Any = None

    def panel(self, model: "PanelModel", familiarity: Familiarity) -> tuple[np.ndarray, list[Mark], list[Finding]]:
        """The panel's transformed and normalised values, with the marks of unfit samples and what was mended.

        An unfit sample gets values that can be computed with, so that it does not stop the others.
        """
        X, noticed = under_model_names(model, self.X, model.required_features)
        given, names = model.whole_transform.with_gaps(_required_values(model, X)), X.index
        as_read = given[:, model.panel_columns]
        given[:, model.panel_columns], is_unclear = on_their_sides(as_read, model)
        is_code = _is_missing_code(given, model)
        mended = [finding for finding in noticed if finding.action is not Action.STOPPED]
        mended += _turned(sides_of(as_read) != sides_of(given[:, model.panel_columns]), names)
        mended += missing_codes(is_code, given, names, model.required_features)
        given[is_code] = np.nan
        values, lacks_reference = panel_values(given, model)
        marks = [*_logarithms(given, model, familiarity, names), *_empty(values, lacks_reference, names)]
        marks += _unclear_sides(is_unclear, names, model.features)
        return values, [*_unidentified(noticed, len(X)), *marks], mended

    def terms(self, model: "PanelModel") -> tuple[pd.DataFrame, pd.DataFrame | None, list[Mark], list[Finding]]:
        """As `panel`, for the table of the batch and the covariates, and for that of the clinical predictors."""
        covariates = None if self.covariates is None else _named(self.covariates, model.covariate_names)
        nuisance = nuisance_table(self.batch if model.batch_name else None, covariates, self.X, model.batch_name)
        clinical, marks, mended = None, list[Mark](), list[Finding]()
        uses = [(term, nuisance, "adjusts for") for term in model.scaling.adjustment.terms]
        if self.clinical is not None:
            if not model.clinical_names:
                raise InputError("This model's study had no clinical predictors, so it cannot use any.")
            clinical = term_table("clinical", _named(self.clinical, model.clinical_names), self.X)
            uses += [(term, clinical, "uses") for term in model.predictor.clinical_terms]
        for term, table, use in uses:
            if term.name not in table:
                raise InputError(f"The model {use} {term.name!r}, so the new samples need it too.")
            if term.levels is not None:
                marks += _settle_category(term, term.levels[0], table, self.X.index)
            else:
                mended += _settle_number(term, table, self.X.index)
                marks += _other_units(term, measured(table[term.name].to_numpy()), self.X.index)
        return nuisance, clinical, marks, mended

    def by_site(self, model: "PanelModel", standardise: bool | None) -> Iterator[NewSite]:
        """Each site's samples, with the way in which they are put on the model's scale."""
        is_control, masks = self.is_control(), {None: np.ones(len(self.X), bool)}
        if self.sites is not None:
            sites = as_text("sites", [self.sites] * len(self.X) if np.ndim(self.sites) == 0 else self.sites, self.X)
            masks = {name: sites == name for name in np.unique(sites)}
        if model.sites is None and (standardise or is_control is not None):
            raise InputError(
                f"Only a model that was trained within sites can standardise a new site. Leave out "
                f"{option('standardise' if standardise else 'controls')}."
            )
        for name, rows in masks.items():
            controls = None if is_control is None else is_control[rows]
            way = Way.SINGLE_SAMPLE if model.sites is None else model.sites.rule.way_for(name, standardise, controls)
            yield NewSite(name, rows, way, controls)

    def is_control(self) -> np.ndarray | None:
        if self.controls is None:
            return None
        if np.asarray(self.controls).dtype == bool:
            return check_per_sample("controls", self.controls, self.X).astype(bool)
        unknown = pd.Index(np.atleast_1d(self.controls)).difference(self.X.index)
        if len(unknown):
            raise InputError(f"{option('controls')} names {some(unknown)}, which is not among the samples.")
        return self.X.index.isin(np.atleast_1d(self.controls))


def _required_values(model: "PanelModel", X: pd.DataFrame) -> np.ndarray:
    absent = pd.Index(model.required_features, dtype=object).difference(X.columns, sort=False).tolist()
    if absent:
        needs_totals = len(model.required_features) > len({*model.features, *model.reference_features})
        why = " After log-CPM it needs all features, for each sample's total." * needs_totals
        why += offer_of_zeros(X, model.required_features)
        raise InputError(
            f"The data lack {counted(len(absent), 'feature')} that the model needs: {some(absent, 40)}.{why}"
        )
    return dense(check_matrix(X[model.required_features]))


def name_off_scale(applies: np.ndarray, names: pd.Index, what: str = "values", verb: str = "lie") -> str:
    count = f"{applies.sum()} of {counted(len(names), 'sample')}"
    return f"The {what} of {count} {verb} {OFF_SCALE}: {some(names[applies])}."


def _named(columns: Any, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns).rename(columns=str).filter(names)


def transformed_values(given: np.ndarray, model: "PanelModel") -> np.ndarray:
    """Those of the required features. A block without a single count has only gaps."""
    transform, required = model.whole_transform, pd.Index(model.required_features)
    given = np.where(model.step_names == "none", given, keeping_marks(np.maximum(given, 0), given))
    is_unknown = np.zeros(given.shape, bool)
    for step, columns, _ in transform.steps_for(len(required)):
        if step == "log-cpm":
            is_unknown[np.ix_(np.nansum(measured(given[:, columns]), axis=1) == 0, columns)] = True
    # Zeros that count as missing are gaps already, and those that were negative must not become gaps.
    of_zeros = Transform(transform.name, steps=transform.steps)
    values = of_zeros.apply(np.where(is_unknown, 1, given), range(len(given)), required)
    values[is_unknown] = np.nan
    return values


def panel_values(given: np.ndarray, model: "PanelModel") -> tuple[np.ndarray, np.ndarray]:
    """The panel's transformed and normalised values, and which samples have them but lack the reference features."""
    values, required = transformed_values(given, model), pd.Index(model.required_features)
    own, reference = (values[:, required.get_indexer(names)] for names in (model.features, model.reference_features))
    panel = model.scaling.normalised(own, reference)
    return panel, np.isnan(panel).all(axis=1) & ~np.isnan(own).all(axis=1)


def _is_missing_code(given: np.ndarray, model: "PanelModel") -> np.ndarray:
    """Which cells hold a code such as −999. A count of 99 is a measurement, unless training had nothing like it."""
    could_be = np.isin(given, CODES)
    if not could_be.any():
        return could_be
    panel, is_in_panel = model.panel_columns, np.isin(model.required_features, model.features)
    # Outside the panel, a feature that is not a count is a reference on a logarithmic scale.
    is_impossible = np.where(model.step_names == "none", ~is_in_panel, given < 0)
    is_code = could_be & (is_impossible | (~is_in_panel & (given >= UNLIKELY_COUNT)))
    values, _ = panel_values(np.where(is_code, np.nan, given), model)
    is_code[:, panel] |= could_be[:, panel] & model.scaling.usual.exceeded_by(values)
    return is_code


def missing_codes(is_code: np.ndarray, given: np.ndarray, names: pd.Index, columns: list[str]) -> Iterator[Finding]:
    if is_code.any():
        found = f"Some values are codes for a missing value: {name_cells(is_code, given, names, columns)}."
        samples, features = names[is_code.any(axis=1)], np.array(columns)[is_code.any(axis=0)]
        about = tuple(map(str, samples)), tuple(map(str, features))
        yield Finding(Code.MISSING_CODES, Action.MENDED, found, "They count as missing.", *about)


def _turned(is_turned: np.ndarray, names: pd.Index) -> Iterator[Finding]:
    if is_turned.any():
        samples = tuple(map(str, names[is_turned.any(axis=1)]))
        found = f"Sample {some(samples)} has a word such as <LOD or ND, and the model takes Ct values."
        yield Finding(Code.LIMIT_SIDE, Action.MENDED, found, "So it counts as a high Ct, and not a low one.", samples)


def _unclear_sides(is_unclear: np.ndarray, names: pd.Index, features: list[str]) -> Iterator[Mark]:
    applies = is_unclear.any(axis=1)
    if applies.any():
        found = (
            f"In sample {some(names[applies])}, {some(np.array(features, object)[is_unclear.any(axis=0)])} has a word "
            "or a 0 that could be low or high for this model: too little to detect is a low amount, but a high Ct."
        )
        advice = (
            "Give the limit, as in <0.5 or >40, or leave a failed well blank. Among Ct values write Undetermined, and "
            "among amounts <LOD; if you did, the model does not know which it takes."
        )
        yield Mark(Code.LIMIT_SIDE, Gravity.WITHHELD, "unclear whether low or high", applies, found, advice)


def _unidentified(noticed: list[Finding], n_samples: int) -> Iterator[Mark]:
    for one in noticed:
        if one.action is Action.STOPPED:
            everyone = np.ones(n_samples, bool)
            advice = f"{one.response} In that case, give {option('accept', one.code.value)}."
            yield Mark(one.code, Gravity.WITHHELD, "repeated names taken in order", everyone, one.found, advice)


def _logarithms(given: np.ndarray, model: "PanelModel", familiarity: Familiarity, names: pd.Index) -> Iterator[Mark]:
    sides, given = sides_of(given), measured(given)
    applies = (given[:, model.step_names != "none"] < 0).any(axis=1)
    for step, test in zip(model.whole_transform.steps_for(given.shape[1]), familiarity.logarithm_tests, strict=False):
        # A sample's highest value is not known if one lies above a limit.
        applies |= test.marks(given[:, step.columns]) & (sides[:, step.columns] != HIGH).all(axis=1)
    if applies.any():
        source = "the study" if model.calibration is None else "the calibration"
        found = (
            f"{name_off_scale(applies, names)} They run from {np.nanmin(given[applies]):.3g} to "
            f"{np.nanmax(given[applies]):.3g} and look like logarithms, but {source} had counts or intensities."
        )
        advice = f"Give the values as {source}'s input had them: the model applies its own transform."
        yield Mark(Code.OFF_SCALE, Gravity.WITHHELD, f"{OFF_SCALE}: logarithms", applies, found, advice)


def _empty(values: np.ndarray, lacks_reference: np.ndarray, names: pd.Index) -> Iterator[Mark]:
    lacks_panel = np.isnan(values).all(axis=1) & ~lacks_reference
    for applies, lack in [(lacks_panel, "feature of the panel"), (lacks_reference, "reference feature")]:
        if applies.any():
            found = f"Sample {some(names[applies])} has no value for any {lack}."
            advice = "Measure it again, or leave it out."
            yield Mark(Code.PANEL_MISSING, Gravity.IMPOSSIBLE, f"no {lack}", applies, found, advice)


def _settle_category(term: Term, known: str, table: pd.DataFrame, names: pd.Index) -> list[Mark]:
    """Spell the column as training did, and put the `known` category in the place of any that training lacked."""
    # Categories such as 1 and 2 may arrive as numbers.
    if table[term.name].dtype.kind == "f":
        table[term.name] = table[term.name].map("{:.15g}".format)
    found, applies = term.unseen_in(table), term.level_of(table) < 0
    if found is None:
        return []
    table.loc[applies, term.name] = known
    advice = f"The model cannot be applied to sample {some(names[applies])}."
    return [Mark(Code.UNKNOWN_CATEGORY, Gravity.IMPOSSIBLE, f"unknown {term.name}", applies, found, advice)]


def _settle_number(term: Term, table: pd.DataFrame, names: pd.Index) -> Iterator[Finding]:
    """Make the column's codes missing values."""
    if not is_numeric_dtype(table[term.name]):
        raise InputError(f"{term.name!r} held numbers in training, but now has {some(table[term.name].unique())}.")
    numbers = table[term.name].to_numpy(float, copy=True)
    is_code = np.isin(numbers, CODES) & is_in_other_units(term, numbers)
    table[term.name] = np.where(is_code, np.nan, numbers)
    return missing_codes(is_code[:, None], numbers[:, None], names, [term.name])


def _other_units(term: Term, numbers: np.ndarray, names: pd.Index) -> Iterator[Mark]:
    applies = np.isfinite(numbers) & is_in_other_units(term, numbers)
    if applies.any():
        assert term.ascending is not None
        found = (
            f"{name_off_scale(applies, names, repr(term.name), 'lies')} It is about {np.median(numbers[applies]):.3g} "
            f"there, but ran from about {term.ascending[0]:.3g} to {term.ascending[-1]:.3g} in training."
        )
        yield Mark(Code.OFF_SCALE, Gravity.WITHHELD, f"{OFF_SCALE}: {term.name}", applies, found, "Check its units.")
