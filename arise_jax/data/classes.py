"""The outcome that puts each sample in one of a few classes."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from arise_jax.compute.ties import first_argmax, levels
from arise_jax.data.inputs import check_labels
from arise_jax.data.metrics import auc
from arise_jax.data.outcome import Outcome, Words
from arise_jax.errors import InputError, option
from arise_jax.wording import some


@dataclass(frozen=True)
class Classes(Outcome):
    """`y` holds positions among `classes`. `positive` is a position too, and None beyond two classes."""

    y: np.ndarray
    classes: np.ndarray
    positive: int | None

    metric: ClassVar = "balanced_accuracy"
    words: ClassVar = Words("class", "If y is a measurement, cut it into groups first.")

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
        return list(range(self.n_classes)) if self.positive is None else [self.positive]

    @property
    def prior(self) -> np.ndarray:
        return self.sizes() / len(self)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def effects(self, values: np.ndarray) -> pd.DataFrame:
        """The effect is Cohen's d between the classes with the highest and the lowest mean."""
        means = np.array([values[self.y == label].mean(axis=0) for label in range(self.n_classes)])
        squares = ((values - means[self.y]) ** 2).sum(axis=0)
        spread = np.sqrt(squares / (len(self) - self.n_classes))
        effect = np.divide(np.ptp(means, axis=0), spread, out=np.full(len(spread), np.inf), where=spread > 1e-9)
        highest, lowest = self.classes[means.argmax(axis=0)], self.classes[means.argmin(axis=0)]
        return pd.DataFrame({"highest_in": highest, "lowest_in": lowest, "inflated_effect_size": effect})

    def headline(self, predictions: np.ndarray, calls: np.ndarray) -> float:
        return self.balanced_accuracy(calls)

    def balanced_accuracy(self, calls: np.ndarray) -> float:
        hits = np.bincount(self.y, weights=calls == self.y, minlength=self.n_classes)
        return float(np.mean(hits / self.sizes()))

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
        return first_argmax(probabilities / prior)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
