"""What the user gives of new samples, checked against what a model was trained on."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import caution
from arise_jax.data.extremes import CODES, name_cells
from arise_jax.data.inputs import check_matrix, check_per_sample
from arise_jax.data.nuisance import as_text, nuisance_table, term_table
from arise_jax.data.terms import Term, require_known
from arise_jax.data.transform import Transform
from arise_jax.data.values import dense
from arise_jax.errors import InputError, option
from arise_jax.wording import counted, some

if TYPE_CHECKING:
    from arise_jax.evaluation.model import PanelModel


class NewSamples(NamedTuple):
    """The arguments of `PanelModel.predict`."""

    X: pd.DataFrame
    batch: Any = None
    covariates: Any = None
    clinical: Any = None
    sites: Any = None
    controls: Any = None

    def panel_values(self, model: "PanelModel") -> np.ndarray:
        """Transformed and normalised."""
        given, samples, required = self._required_values(model), self.X.index, pd.Index(model.required_features)
        values = Transform(model.transform, model.zeros_missing, model.steps).apply(given, samples, required)
        columns, reference = required.get_indexer(model.features), required.get_indexer(model.reference_features)
        empty = np.isnan(values[:, columns]).all(axis=1)
        if empty.any():
            raise InputError(f"Sample {some(samples[empty])} has no value for any feature of the panel. Leave it out.")
        panel = model.scaling.normalised(values[:, columns], values[:, reference])
        empty = np.isnan(panel).all(axis=1)
        if empty.any():
            raise InputError(f"Sample {some(samples[empty])} has no value for any reference feature. Leave it out.")
        wild = np.isin(given[:, columns], CODES) & model.scaling.usual_values().exceeded_by(panel)
        if wild.any():
            caution(
                "Some values lie far from those of training, and look like codes for a missing value: "
                f"{name_cells(wild, given[:, columns], samples, model.features)}. If they are, mark them as missing, "
                "or those samples may be called wrongly."
            )
        return panel

    def nuisance(self, model: "PanelModel") -> pd.DataFrame:
        covariates = None if self.covariates is None else _named(self.covariates, model.covariate_names)
        nuisance = nuisance_table(self.batch if model.batch_name else None, covariates, self.X, model.batch_name)
        return _as_in_training(nuisance, model.scaling.adjustment.terms, "adjusts for")

    def clinical_table(self, model: "PanelModel") -> pd.DataFrame | None:
        if self.clinical is None:
            return None
        if not model.clinical_names:
            raise InputError("This model's study had no clinical predictors, so it cannot use any.")
        table = term_table("clinical", _named(self.clinical, model.clinical_names), self.X)
        return _as_in_training(table, model.predictor.clinical_terms, "uses")

    def rows_by_site(self) -> dict[str | None, np.ndarray]:
        if self.sites is None:
            return {None: np.arange(len(self.X))}
        sites = as_text("sites", self.sites, self.X)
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


def _as_in_training(table: pd.DataFrame, terms: list[Term], use: str) -> pd.DataFrame:
    for term in terms:
        # Categories such as 1 and 2 may arrive as numbers.
        if term.levels is not None and term.name in table and table[term.name].dtype.kind == "f":
            table[term.name] = table[term.name].map("{:.15g}".format)
    require_known(terms, table, "The model cannot be applied to those samples.", use)
    return table
