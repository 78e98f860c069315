"""The method auto for survival and quantities, beside the usual sparse models: 10 features, the same 5 × 5 folds.

    python -m bench.outcomes FOLDER_OF_NPZ [--repeats 5]

A file holds X, and y or else time and event; and perhaps patient. Needs scikit-survival or abess. Each lasso has the
weakest penalty that leaves at most 10 standardised features, and abess has exactly 10. All are scored as a study is.

The seconds are for one fit on a training set, once compiled. Theirs tunes its penalty or size in five folds, and ours
needs no tuning: it is `CorrelationPathSelector.fit`. "model" is a whole study's time over its number of models, each of
which selects three more times, to calibrate its predictions.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, lasso_path
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arise_jax import CorrelationPathSelector, run_study
from arise_jax.data.outcomes import graded_kind, outcome_of
from bench.common import machine

SIZE = 10


def within_size(path: np.ndarray) -> np.ndarray:
    """The last column of a path of features × penalties before it first has too many features."""
    is_small = np.logical_and.accumulate((path != 0).sum(axis=0) <= SIZE)
    return path[:, is_small.sum() - 1]


def cox_net(**settings: Any) -> Any:
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    return CoxnetSurvivalAnalysis(l1_ratio=1.0, alpha_min_ratio=0.3, **settings)


def cox_lasso(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return within_size(cox_net().fit(X, y).coef_)


def tune_cox_lasso(X: np.ndarray, y: np.ndarray) -> None:
    penalties = cox_net().fit(X, y).alphas_
    for train, _ in KFold(5).split(X):
        cox_net(alphas=penalties).fit(X[train], y[train])


def lasso(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return within_size(lasso_path(X, y - y.mean(), eps=0.03)[1])


def abess(X: np.ndarray, y: np.ndarray, **settings: Any) -> np.ndarray:
    from abess import LinearRegression

    return LinearRegression(**{"support_size": [SIZE]} | settings).fit(X, y, is_normal=False).coef_


PEERS: dict[str, dict[str, tuple[Callable[..., np.ndarray], Callable[..., object]]]] = {
    "survival": {"Cox lasso": (cox_lasso, tune_cox_lasso)},
    "continuous": {
        "lasso": (lasso, LassoCV(eps=0.03).fit),
        "abess": (abess, lambda X, y: abess(X, y, support_size=list(range(1, SIZE + 1)), cv=5)),
    },
}


def scaled(X: np.ndarray, train: np.ndarray) -> np.ndarray:
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[train]).transform(X)


def peer_score(fit: Callable[..., np.ndarray], X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> float:
    scores = np.empty(len(y))
    for fold in np.unique(folds):
        values, train = scaled(X, folds != fold), folds != fold
        scores[~train] = values[~train] @ fit(values[train], y[train])
    return outcome_of(y, X, graded_kind(y)).headline(scores, folds)


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def one_set(file: Path, repeats: int) -> dict[str, float]:
    data = np.load(file)
    X = data["X"].astype(float)
    y = data["y"] if "y" in data else np.rec.fromarrays([data["event"], data["time"]], names="event,time")
    quiet = {"compare": False, "learning_curve": False, "progress": False}
    options = {"outcome": graded_kind(y), "groups": data.get("patient"), "repeats": repeats, **quiet}
    study = run_study(X, y, **options)
    row = {"auto": study.estimate, "model, s": seconds(run_study, X, y, **options) / (5 * repeats + 1)}
    by_repeat = [table["fold"].to_numpy() for _, table in study.predictions.groupby("repeat")]
    train, selector = by_repeat[0] > 1, CorrelationPathSelector(SIZE)
    row["auto, s"] = seconds(selector.fit(X[train], y[train]).fit, X[train], y[train])
    for name, (fit, tune) in PEERS[graded_kind(y)].items():
        row[name] = np.mean([peer_score(fit, X, y, folds) for folds in by_repeat])
        row[f"{name}, s"] = seconds(tune, scaled(X, train)[train], y[train])
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    table = pd.DataFrame({file.stem: one_set(file, arguments.repeats) for file in sorted(arguments.data.glob("*.npz"))})
    print(table.assign(mean=table.mean(axis=1)).T.round(3).to_string(), machine(), sep="\n")
