"""The model that a procedure ends with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arise_jax.compute.cautions import announce
from arise_jax.data.preparation import PanelScaling
from arise_jax.data.transform import Step
from arise_jax.errors import InputError, option
from arise_jax.evaluation.assessment import assess
from arise_jax.evaluation.class_predictor import Classifier, ClassPredictor
from arise_jax.evaluation.familiarity import Familiarity
from arise_jax.evaluation.new_samples import NewSamples
from arise_jax.evaluation.predictor import Predictor
from arise_jax.evaluation.regression import CoxRegression
from arise_jax.evaluation.site_rule import Route, SiteRule, Way
from arise_jax.findings import ranked


class ForSites(NamedTuple):
    predictor: Predictor
    """For a site that has been standardised. The model's own is for single samples."""
    rule: SiteRule


@dataclass(frozen=True)
class PanelModel:
    """A panel with its preprocessing and all else that predictions need. `save_model` and `load_model` keep it.

    Attributes
    ----------
    outcome : str
        "classes", "survival" or "continuous".
    features : list of str
        The panel's names, in the order chosen.
    required_features : list of str
        What new samples must have: the panel and its reference features, or after log-CPM every feature of its block.
    reference_features : list of str
        Those that the panel is measured against. After the CLR, they are all that were common enough in training.
    standardises_sites : bool
        Whether `predict` standardises a new site on its own samples, unless it is told not to.
    classes : list
        The labels, in sorted order; empty for other outcomes.
    positive_class : label or None
        The class that `threshold` is for; None beyond two classes.
    threshold : float or None
        The probability from which a sample is called positive; None beyond two classes.
    horizon : float or None
        For survival, the time at which it is predicted.
    batch_name : str or None
        The name of the batch that the model adjusts for.
    covariate_names : list of str
        The covariates that it adjusts for.
    clinical_names : list of str
        The clinical predictors that it can combine with the panel.
    """

    features: list[str]
    required_features: list[str]
    transform: str
    zeros_missing: bool
    batch_name: str | None
    scaling: PanelScaling
    predictor: Predictor
    reference_features: list[str] = field(default_factory=list)
    steps: tuple[Step, ...] = ()
    """Those of the `Transform`, by positions among `required_features`."""
    sites: ForSites | None = None
    familiarity: Familiarity | None = None

    @property
    def standardises_sites(self) -> bool:
        return self.sites is not None and self.sites.rule.standardises

    @property
    def outcome(self) -> str:
        return self.predictor.kind

    @property
    def classes(self) -> list[Any]:
        return self.predictor.classes if isinstance(self.predictor, ClassPredictor) else []

    @property
    def positive_class(self) -> Any:
        return self.predictor.positive_class if isinstance(self.predictor, ClassPredictor) else None

    @property
    def threshold(self) -> float | None:
        return self.predictor.threshold if isinstance(self.predictor, ClassPredictor) else None

    @property
    def horizon(self) -> float | None:
        calibration = getattr(self.predictor, "calibration", None)
        return calibration.horizon if isinstance(calibration, CoxRegression) else None

    @property
    def classifier(self) -> Classifier | None:
        return self.predictor.classifier if isinstance(self.predictor, ClassPredictor) else None

    @property
    def prior(self) -> np.ndarray:
        return self.predictor.prior if isinstance(self.predictor, ClassPredictor) else np.zeros(0)

    @property
    def covariate_names(self) -> list[str]:
        return [term.name for term in self.scaling.adjustment.terms if term.name != self.batch_name]

    @property
    def clinical_names(self) -> list[str]:
        return [term.name for term in self.predictor.clinical_terms]

    def predict(
        self,
        X: pd.DataFrame,
        *,
        batch: Any = None,
        covariates: Any = None,
        clinical: Any = None,
        times: Sequence[float] = (),
        sites: Any = None,
        standardise: bool | None = None,
        controls: Any = None,
    ) -> pd.DataFrame:
        """Predict the outcome of new samples.

        It warns of values that lie off the training scale, and of samples that lack much of the panel.

        Parameters
        ----------
        X : DataFrame
            A row for each sample, on the scale of the study's X. Features are matched by name, and others ignored.
        batch : array of shape (n_samples,), optional
            Each sample's batch, if the study had batches.
        covariates : DataFrame, optional
            The study's covariates, by name.
        clinical : DataFrame, optional
            The study's clinical predictors, by name. With them the prediction is that of both together, and without
            them that of the panel alone.
        times : list of float, optional
            For survival, further times at which to give its probability.
        sites : array of shape (n_samples,), optional
            Each sample's site, if they are from several.
        standardise : bool, optional
            For a model that was trained within sites: whether to standardise each site on its own samples. With
            False each sample is predicted by itself. By default it is done if it helped in training and the site has
            enough samples, and a warning says so.
        controls : list of sample names, or array of bool, optional
            For such a model, known controls to standardise on instead. The others may then have any mix of classes.

        Returns
        -------
        DataFrame
            For classes, each sample's `predicted` class, and a column `p_CLASS` of probabilities for each class. For
            survival, its `risk_score` (the logarithm of its relative hazard), its `risk_group`, and a column
            `survival_at_TIME` for the study's horizon and each of `times`. For a quantity, the `predicted` value, the
            `lower` and `upper` ends of a 95% prediction interval, and the panel's `score`.

            A model that was trained within sites adds `standardised`. If any sample is in doubt, a last column,
            `warning`, says which and why.
        """
        samples = NewSamples(X, batch, covariates, clinical, sites, controls)
        found = assess(self, samples, standardise, times)
        announce(ranked(found.findings))
        return found.table

    def for_site(
        self, scaled: np.ndarray, standardise: bool | None, is_control: np.ndarray | None = None
    ) -> tuple[Predictor, Route]:
        """What predicts the samples of one site, and from which values. Not public."""
        if self.sites is None:
            if standardise or is_control is not None:
                raise InputError(
                    f"Only a model whose study had sites and the method auto can standardise a new site. Leave out "
                    f"{option('standardise' if standardise else 'controls')}."
                )
            return self.predictor, Route(Way.SINGLE_SAMPLE, scaled)
        route = self.sites.rule.route(scaled, standardise, is_control)
        return self.predictor if route.way is Way.SINGLE_SAMPLE else self.sites.predictor, route
