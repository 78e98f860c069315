"""The selectors that people use and that the paper left out, each from its own package. Needs the extra 'peers'."""

import sys

import numpy as np
import pandas as pd
from mrmr import mrmr_classif
from scipy.spatial.distance import pdist, squareform
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from skrebate import ReliefF


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")


def anova(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return best_first(f_classif(X, y)[0])


def mrmr(X: np.ndarray, y: np.ndarray, n_features: int) -> list[int]:
    """The package's default, F over the mean absolute correlation. Its own two functions loop over the columns."""
    scaled = scale(X)

    def relevance(X: pd.DataFrame, y: pd.Series) -> pd.Series:
        return pd.Series(f_classif(X, y)[0])

    def redundancy(target_column: int, features: list[int], **_: object) -> pd.Series:
        return pd.Series((scaled[:, target_column] @ scaled)[features] / len(scaled), features)

    return mrmr_classif(pd.DataFrame(X), pd.Series(y), n_features, relevance, redundancy, show_progress=False)


def relieff(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return best_first(_package_relieff(X, y))


def quick_relieff(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The package's scores without its loop over every cell, which takes hours on many wide sets.

    Each call checks them against the package's on 20 of the columns.
    """
    sample = X[:, np.argsort(-X.var(axis=0))[:20]]
    np.testing.assert_allclose(_array_relieff(sample, y), _package_relieff(sample, y), atol=1e-9)
    return best_first(_array_relieff(X, y))


def _package_relieff(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """With Kononenko's 10 neighbours, since the package's 100 are more than a class has. No feature is a category."""
    model = ReliefF(n_neighbors=10, categorical_features=[])
    return model.fit(X.copy(), np.unique(y, return_inverse=True)[1]).feature_importances_


def _array_relieff(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    X, classes, scores = (X - X.min(axis=0)) / np.ptp(X, axis=0), np.unique(y), np.zeros(X.shape[1])
    distances = squareform(pdist(X, "cityblock"))
    np.fill_diagonal(distances, sys.maxsize)
    for row, label, order in zip(X, y, np.argsort(distances), strict=True):
        gaps = {one: np.abs(X[order[y[order] == one][:10]] - row) for one in classes}
        scores -= gaps.pop(label).mean(axis=0)
        weight = len(gaps) / sum(map(len, gaps.values())) ** 2
        scores += weight * sum(len(gap) * gap.sum(axis=0) for gap in gaps.values())
    return scores / len(X)


def forest_importance(X: np.ndarray, y: np.ndarray, random_state: int) -> np.ndarray:
    forest = RandomForestClassifier(500, class_weight="balanced_subsample", random_state=random_state)
    return best_first(forest.fit(X, y).feature_importances_)


def l1_logistic(X: np.ndarray, y: np.ndarray, random_state: int) -> np.ndarray:
    """Each class against the rest, at C = 1. Features with no weight follow in the order of their F."""
    weights = np.zeros(X.shape[1])
    classes = np.unique(y)
    for label in classes[1:] if len(classes) == 2 else classes:
        model = LogisticRegression(l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=random_state)
        weights += np.abs(model.fit(scale(X), y == label).coef_[0])
    return np.lexsort([-f_classif(X, y)[0], -weights])


def svm_rfe(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Drops a tenth of all features at a time down to 50, and then one at a time."""
    X, svm = scale(X), SVC(kernel="linear", class_weight="balanced")
    survivors = RFE(svm, n_features_to_select=min(50, X.shape[1]), step=0.1).fit(X, y).get_support(indices=True)
    return survivors[np.argsort(RFE(svm, n_features_to_select=1).fit(X[:, survivors], y).ranking_)]
