"""The fitted classifiers that calibrate scores by sigmoid curves: the logistic model, an ensemble, and a user's own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from arise_jax.classifiers.calibration import Sigmoid, calibrated
from arise_jax.classifiers.plain import FittedClassifier
from arise_jax.model.members import AnyScorer, Linear, TrainingSet, plainest
from arise_jax.model.predictor import LEAST_SLOPE
from arise_jax.support.catalogue import Description
from arise_jax.support.messages import some
from arise_jax.support.schema import n_margins

_APDHE = "Biomedicines 2026;14(10):2139. For APDHE-Pareto."


class Logistic(Linear, FittedClassifier):
    """Each field has a row for each class; with two classes, one row for the second."""

    kind = "logistic"
    curves: Annotated[list[Sigmoid], "margins 2"]

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return calibrated(self.curves, self.scores(X))

    def with_order(self) -> Self:
        return replace(self, curves=[curve._replace(slope=max(curve.slope, LEAST_SLOPE)) for curve in self.curves])

    def describe(self) -> Description:
        return Description(
            "The classifier was a class-balanced ridge logistic regression. Its penalty and sigmoid calibration came "
            "from inner folds that each repeated the selection."
        )


class Ensemble(FittedClassifier):
    """The mean of its members' calibrated probabilities. Both fields go by the members' names."""

    kind = "apdhe"
    estimators: Annotated[dict[str, AnyScorer], Field(min_length=1)]
    curves: dict[str, list[Sigmoid]]

    @classmethod
    def of(
        cls,
        estimators: Mapping[str, Any],
        curves: Mapping[str, list[Sigmoid]],
        training: TrainingSet,
        classes: np.ndarray,
    ) -> Self:
        """From scikit-learn estimators that were fitted to `training`. Each becomes plain arrays if it can."""
        members = {str(name): plainest(one, training, classes) for name, one in estimators.items()}
        return cls(estimators=members, curves={str(name): curves[name] for name in estimators})

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return np.mean([calibrated(self.curves[name], one.scores(X)) for name, one in self.estimators.items()], axis=0)

    def check(self, n_features: int, n_classes: int) -> None:
        unpaired = self.estimators.keys() ^ self.curves.keys()
        if unpaired:
            raise ValueError(f"{some(sorted(unpaired))} must be in both its estimators and its curves")
        for name, curves in self.curves.items():
            if len(curves) != n_margins(n_classes):
                raise ValueError(f"{name!r} must have {n_margins(n_classes)} curves, not {len(curves)}")

    def describe(self) -> Description:
        return Description(
            f"The classifier was an APDHE-Pareto ensemble of {', '.join(self.estimators)}, tuned and calibrated in "
            "inner folds that each repeated the selection.",
            (_APDHE,),
        )


class OwnClassifier(Ensemble):
    """A user's scikit-learn classifier. It is kept as an ensemble of one, under the name of its class."""

    kind = "own"

    @classmethod
    def of_one(cls, estimator: Any, curves: list[Sigmoid], training: TrainingSet, classes: np.ndarray) -> Self:
        name = type(estimator).__name__
        return cls.of({name: estimator}, {name: curves}, training, classes)

    def describe(self) -> Description:
        return Description(
            f"The classifier was {', '.join(self.estimators)}. Its sigmoid calibration came from inner folds that "
            "each repeated the selection."
        )
