"""The outcome that puts each sample in one of a few classes."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from arise_jax.data.inputs import check_labels
from arise_jax.data.outcomes.base import Link, Outcome, Words
from arise_jax.data.outcomes.metrics import auc, rank_correlations
from arise_jax.kernels.ties import first_of_best, levels
from arise_jax.support.errors import InputError, option
from arise_jax.support.wording import some


@dataclass(frozen=True)
class Classes(Outcome):
    """`y` holds positions among `classes`. `positive` is a position too, and None beyond two classes."""

    y: np.ndarray
    classes: np.ndarray
    positive: int | None
    positive_is_known: bool = True
    """False if neither the user nor the names have said which class is positive, so that it is only a convention."""

    kind: ClassVar = "classes"
    metric: ClassVar = "balanced_accuracy"
    ranking_metric: ClassVar = "auc"
    words: ClassVar = Words(
        metric="balanced accuracy",
        stratum="class",
        remedy="Drop or merge the class",
        needed_for_score="samples of every class",
        many_small_strata="If y is a measurement, treat it as a continuous outcome.",
    )

    @classmethod
    def of(cls, y: Any, X: Any, positive_class: Any = None) -> Self:
        """Check the user's labels, of which there must be one for each row of X."""
        classes, codes = check_labels(y, X)
        if positive_class is None:
            return cls(codes, classes, 1 if len(classes) == 2 else None)
        if len(classes) > 2:
            raise InputError(
                f"{option('positive_class')} is for two classes, but there are {len(classes)}. Leave it out."
            )
        if positive_class not in classes.tolist():
            raise InputError(
                f"{option('positive_class')} is {positive_class!r}, which is not a label. Use one of {some(classes)}."
            )
        return cls(codes, classes, classes.tolist().index(positive_class))

    @property
    def values(self) -> np.ndarray:
        return self.classes[self.y]

    @property
    def strata(self) -> np.ndarray:
        return self.y

    @property
    def stratum_names(self) -> np.ndarray:
        return self.classes

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"class": self.values}

    @property
    def bands(self) -> np.ndarray:
        return self.y

    @property
    def indicators(self) -> np.ndarray:
        """Samples × classes."""
        return np.eye(self.n_classes)[self.y]

    @property
    def basis(self) -> np.ndarray:
        return self.indicators / np.sqrt(np.maximum(1, self.sizes()))

    @property
    def targets(self) -> np.ndarray:
        """Each class's indicator; with two classes, the second's."""
        return self.indicators.T[1 if self.n_classes == 2 else 0 :]

    @property
    def chance(self) -> float:
        return 1 / self.n_classes

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_pairs(self) -> int:
        return self.n_classes * (self.n_classes - 1) // 2

    @property
    def n_effects(self) -> int:
        return self.n_pairs

    @property
    def positive_class(self) -> Any:
        return None if self.positive is None else self.classes.tolist()[self.positive]

    @property
    def scored_classes(self) -> list[int]:
        return self.present_classes if self.positive is None else [self.positive]

    @property
    def present_classes(self) -> list[int]:
        return np.flatnonzero(self.sizes()).tolist()

    @property
    def varies(self) -> bool:
        return len(self.present_classes) > 1

    @property
    def prior(self) -> np.ndarray:
        return self.sizes() / len(self)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def effects(self, values: np.ndarray) -> pd.DataFrame:
        """The effect is Cohen's d between the classes with the highest and the lowest mean."""
        means = self._means(values)
        squares = ((values - means[self.y]) ** 2).sum(axis=0)
        spread = np.sqrt(squares / (len(self) - self.n_classes))
        effect = np.divide(np.ptp(means, axis=0), spread, out=np.full(len(spread), np.inf), where=spread > 1e-9)
        highest, lowest = self.classes[self.contrasts(values).T]
        return pd.DataFrame({"highest_in": highest, "lowest_in": lowest, "inflated_effect_size": effect})

    def contrasts(self, values: np.ndarray) -> np.ndarray:
        means = self._means(values)
        return np.column_stack([means.argmax(axis=0), means.argmin(axis=0)])

    def agreements(self, values: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        highest, lowest = (self.y[:, None] == side for side in contrasts.T)
        return rank_correlations(np.where(highest | lowest, values, np.nan), highest)

    def name_contrast(self, highest: int, lowest: int) -> str:
        return f"higher in {self.classes[highest]} than in {self.classes[lowest]}"

    def _means(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[self.y == label].mean(axis=0) for label in range(self.n_classes)])

    def headline(self, calls: np.ndarray, folds: np.ndarray | None = None) -> float:
        return self.balanced_accuracy(calls)

    def link(self, design: np.ndarray) -> Link:
        """By a ridge logistic regression."""
        # Widening the columns weakens the default penalty tenfold, so that it hardly weakens the link.
        widened = np.sqrt(10) * design
        from sklearn.linear_model import LogisticRegression  # slow to import, and selection does without

        model = LogisticRegression(max_iter=1000).fit(widened, self.y)
        log_chances = np.log(np.maximum(model.predict_proba(widened), np.finfo(float).tiny))
        return Link(log_chances, self.indicators[:, model.classes_])

    def name_strata(self, which: np.ndarray | list[int]) -> str:
        return f"class {some(self.classes[which])}"

    def balanced_accuracy(self, calls: np.ndarray) -> float:
        hits = np.bincount(self.y, weights=calls == self.y, minlength=self.n_classes)
        return float(np.mean(hits[self.present_classes] / self.sizes()[self.present_classes]))

    def auc(self, probabilities: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        return float(np.mean([auc(self.y[rows] == c, levels(probabilities[rows, c])) for c in self.scored_classes]))

    def brier(self, probabilities: np.ndarray) -> float:
        return float(sum(np.mean((probabilities[:, c] - (self.y == c)) ** 2) for c in self.scored_classes))

    def calls(
        self, probabilities: np.ndarray, threshold: float | None = 0.5, prior: np.ndarray | float = 1
    ) -> np.ndarray:
        return call_classes(probabilities, self.positive, threshold, prior)


def call_classes(
    probabilities: np.ndarray, positive: int | None, threshold: float | None, prior: np.ndarray | float
) -> np.ndarray:
    """The positive class from the threshold upwards; or without one, the highest probability over the prior."""
    if positive is None:
        return first_of_best(probabilities / prior)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
