"""What the user gives of new samples, checked against what a model was trained on."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from arise_jax.data.inputs import as_text, check_matrix, check_per_sample, nuisance_table, term_table
from arise_jax.data.preparation.extremes import CODES, name_cells
from arise_jax.data.preparation.terms import Term, require_known
from arise_jax.data.preparation.transform import Transform
from arise_jax.data.values import dense
from arise_jax.model.familiarity import Familiarity
from arise_jax.model.scale import is_in_other_units
from arise_jax.support.errors import InputError, option
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.wording import counted, some

if TYPE_CHECKING:
    from arise_jax.model.panel import PanelModel

OFF_SCALE = "off the training scale"
# From here on, a code is much likelier than a count that happens to equal it.
_UNLIKELY_COUNT = 99_999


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


class ModelInputs(NamedTuple):
    values: np.ndarray
    """The panel's, transformed and normalised."""
    nuisance: pd.DataFrame
    clinical: pd.DataFrame | None


class NewSamples(NamedTuple):
    """The arguments of `PanelModel.predict`."""

    X: pd.DataFrame
    batch: Any = None
    covariates: Any = None
    clinical: Any = None
    sites: Any = None
    controls: Any = None

    def checked(self, model: "PanelModel", familiarity: Familiarity) -> tuple[ModelInputs, list[Mark], list[Finding]]:
        """What the model is applied to, with the marks of unfit samples and the findings of what was mended.

        An unfit sample gets values that can be computed with, so that it does not stop the others.
        """
        given, names = self._required_values(model), self.X.index
        is_code = _is_missing_code(given, model)
        mended = list(_missing_codes(is_code, given, names, model.required_features))
        given = np.where(is_code, np.nan, model.whole_transform.with_gaps(given))
        values, lacks_reference = _panel_values(given, model)
        marks = [*_logarithms(given, model, familiarity, names), *_empty(values, lacks_reference, names)]

        nuisance, clinical = self._nuisance(model), self._clinical_table(model)
        uses = [(nuisance, model.scaling.adjustment.terms, "adjusts for")]
        if clinical is not None:
            uses.append((clinical, model.predictor.clinical_terms, "uses"))
        for table, terms, use in uses:
            for term in terms:
                if term.name in table and term.levels is not None:
                    marks += _settle_category(term, table, names)
                elif term.name in table and is_numeric_dtype(table[term.name]):
                    mended += _settle_missing_codes(term, table, names)
                    marks += _other_units(term, table[term.name].to_numpy(float), names)
            require_known(terms, table, "", use)
        return ModelInputs(values, nuisance, clinical), marks, mended

    def rows_by_site(self) -> dict[str | None, np.ndarray]:
        if self.sites is None:
            return {None: np.arange(len(self.X))}
        sites = as_text("sites", [self.sites] * len(self.X) if np.ndim(self.sites) == 0 else self.sites, self.X)
        return {site: np.flatnonzero(sites == site) for site in np.unique(sites)}

    def is_control(self) -> np.ndarray | None:
        if self.controls is None:
            return None
        if np.asarray(self.controls).dtype == bool:
            return check_per_sample("controls", self.controls, self.X).astype(bool)
        unknown = pd.Index(np.atleast_1d(self.controls)).difference(self.X.index)
        if len(unknown):
            raise InputError(f"{option('controls')} names {some(unknown)}, which is not among the samples.")
        return self.X.index.isin(np.atleast_1d(self.controls))

    def _nuisance(self, model: "PanelModel") -> pd.DataFrame:
        covariates = None if self.covariates is None else _named(self.covariates, model.covariate_names)
        return nuisance_table(self.batch if model.batch_name else None, covariates, self.X, model.batch_name)

    def _clinical_table(self, model: "PanelModel") -> pd.DataFrame | None:
        if self.clinical is None:
            return None
        if not model.clinical_names:
            raise InputError("This model's study had no clinical predictors, so it cannot use any.")
        return term_table("clinical", _named(self.clinical, model.clinical_names), self.X)

    def _required_values(self, model: "PanelModel") -> np.ndarray:
        if not isinstance(self.X, pd.DataFrame):
            raise InputError("X must be a DataFrame, since features are matched by name.")
        names = pd.Index(list(map(str, self.X.columns)), dtype=object)
        absent = pd.Index(model.required_features, dtype=object).difference(names, sort=False).tolist()
        if absent:
            needs_totals = len(model.required_features) > len({*model.features, *model.reference_features})
            why = " After log-CPM it needs all features, for each sample's total." * needs_totals
            raise InputError(
                f"The data lack {counted(len(absent), 'feature')} that the model needs: {some(absent, 40)}.{why}"
            )
        needed = self.X.set_axis(names, axis=1)[model.required_features]
        if needed.columns.has_duplicates:
            raise InputError(
                f"Feature {some(needed.columns[needed.columns.duplicated()])} is repeated. Keep one column."
            )
        return dense(check_matrix(needed))


def _named(columns: Any, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns).rename(columns=str).filter(names)


def _panel_values(given: np.ndarray, model: "PanelModel") -> tuple[np.ndarray, np.ndarray]:
    """The panel's transformed and normalised values, and which samples have them but lack the reference features."""
    transform, required = model.whole_transform, pd.Index(model.required_features)
    given, is_unknown = given.copy(), np.zeros(given.shape, bool)
    for step, columns, _ in transform.steps_for(len(required)):
        if step != "none":
            given[:, columns] = np.maximum(given[:, columns], 0)
        if step == "log-cpm":
            is_unknown[np.ix_(np.nansum(given[:, columns], axis=1) == 0, columns)] = True
    # Zeros that count as missing are gaps already, and those that were negative must not become gaps.
    of_zeros = Transform(transform.name, steps=transform.steps)
    values = of_zeros.apply(np.where(is_unknown, 1, given), range(len(given)), required)
    values[is_unknown] = np.nan
    own, reference = (values[:, required.get_indexer(names)] for names in (model.features, model.reference_features))
    panel = model.scaling.normalised(own, reference)
    return panel, np.isnan(panel).all(axis=1) & ~np.isnan(own).all(axis=1)


def _is_missing_code(given: np.ndarray, model: "PanelModel") -> np.ndarray:
    """Which cells hold a code such as −999. A count of 99 is a measurement, unless training had nothing like it."""
    could_be = np.isin(given, CODES)
    if not could_be.any():
        return could_be
    required, takes_counts = pd.Index(model.required_features), np.zeros(given.shape[1], bool)
    for step, columns, _ in model.whole_transform.steps_for(len(required)):
        takes_counts[columns] = step != "none"
    panel, is_in_panel = model.panel_columns, required.isin(model.features)
    # Outside the panel, a feature that is not a count is a reference on a logarithmic scale.
    is_impossible = np.where(takes_counts, given < 0, ~is_in_panel)
    is_code = could_be & (is_impossible | (~is_in_panel & (given >= _UNLIKELY_COUNT)))
    values, _ = _panel_values(np.where(is_code, np.nan, model.whole_transform.with_gaps(given)), model)
    is_code[:, panel] |= could_be[:, panel] & model.scaling.usual.exceeded_by(values)
    return is_code


def _missing_codes(is_code: np.ndarray, given: np.ndarray, names: pd.Index, columns: list[str]) -> Iterator[Finding]:
    if is_code.any():
        found = f"Some values are codes for a missing value: {name_cells(is_code, given, names, columns)}."
        samples, features = names[is_code.any(axis=1)], np.array(columns)[is_code.any(axis=0)]
        about = tuple(map(str, samples)), tuple(map(str, features))
        yield Finding(Code.MISSING_CODES, Action.MENDED, found, "They count as missing.", *about)


def _logarithms(given: np.ndarray, model: "PanelModel", familiarity: Familiarity, names: pd.Index) -> Iterator[Mark]:
    steps, applies = model.whole_transform.steps_for(given.shape[1]), np.zeros(len(given), bool)
    for (step, columns, _), test in zip(steps, familiarity.logarithm_tests, strict=False):
        applies |= test.marks(given[:, columns])
        if step != "none":
            applies |= (given[:, columns] < 0).any(axis=1)
    if applies.any():
        found = (
            f"The values of {applies.sum()} of {counted(len(names), 'sample')} lie off the training scale: "
            f"{some(names[applies])}. They run from {np.nanmin(given[applies]):.3g} to "
            f"{np.nanmax(given[applies]):.3g} and look like logarithms, but the study had counts or intensities."
        )
        advice = "Give the values as the study's input had them: the model applies its own transform."
        yield Mark(Code.OFF_SCALE, Gravity.WITHHELD, f"{OFF_SCALE}: logarithms", applies, found, advice)


def _empty(values: np.ndarray, lacks_reference: np.ndarray, names: pd.Index) -> Iterator[Mark]:
    lacks_panel = np.isnan(values).all(axis=1) & ~lacks_reference
    for applies, lack in [(lacks_panel, "feature of the panel"), (lacks_reference, "reference feature")]:
        if applies.any():
            found = f"Sample {some(names[applies])} has no value for any {lack}."
            advice = "Measure it again, or leave it out."
            yield Mark(Code.PANEL_MISSING, Gravity.IMPOSSIBLE, f"no {lack}", applies, found, advice)


def _settle_category(term: Term, table: pd.DataFrame, names: pd.Index) -> list[Mark]:
    """Spell the column as training did, and put a known category in the place of any other."""
    assert term.levels is not None
    # Categories such as 1 and 2 may arrive as numbers.
    if table[term.name].dtype.kind == "f":
        table[term.name] = table[term.name].map("{:.15g}".format)
    applies = term.level_of(table) < 0
    if not applies.any():
        return []
    unseen = table.loc[applies, term.name].unique()
    table.loc[applies, term.name] = term.levels[0]
    found = f"{term.name!r} has {some(unseen)}, which training did not have, so its effect is unknown."
    advice = f"The model cannot be applied to sample {some(names[applies])}."
    return [Mark(Code.UNKNOWN_CATEGORY, Gravity.IMPOSSIBLE, f"unknown {term.name}", applies, found, advice)]


def _settle_missing_codes(term: Term, table: pd.DataFrame, names: pd.Index) -> list[Finding]:
    """Make the column's codes missing values."""
    numbers = table[term.name].to_numpy(float, copy=True)
    is_code = np.isin(numbers, CODES) & is_in_other_units(term, numbers)
    table[term.name] = np.where(is_code, np.nan, numbers)
    return list(_missing_codes(is_code[:, None], numbers[:, None], names, [term.name]))


def _other_units(term: Term, numbers: np.ndarray, names: pd.Index) -> Iterator[Mark]:
    applies = np.isfinite(numbers) & is_in_other_units(term, numbers)
    if applies.any():
        assert term.ascending is not None
        found = (
            f"The {term.name!r} of {applies.sum()} of {counted(len(names), 'sample')} lies off the training "
            f"scale: {some(names[applies])}. It is about {np.median(numbers[applies]):.3g} there, but ran from about "
            f"{term.ascending[0]:.3g} to {term.ascending[-1]:.3g} in training."
        )
        yield Mark(Code.OFF_SCALE, Gravity.WITHHELD, f"{OFF_SCALE}: {term.name}", applies, found, "Check its units.")
