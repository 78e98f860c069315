"""The method auto beside pair error with the logistic model, a lasso and a ridge: 10 features, the same 5 × 3 folds.

    python -m bench.auto FOLDER_OF_NPZ [--sets untouched] [--repeats 3]

The lasso is scikit-learn's L1 logistic regression of each class against the rest, on standardised values and with
balanced classes, at the weakest penalty found that leaves at most 10 features in all. The ridge uses every feature.
"""

import argparse
import warnings
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arise_jax import run_study
from bench.accuracy_sets import SETS, load_sets

SIZE = 10


def lasso_calls(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    classes = np.unique(y)
    sides = [y == label for label in (classes[1:] if len(classes) == 2 else classes)]
    # A feature that is not among a class's 300 strongest does not enter a lasso this small.
    strongest = [np.argsort(-np.abs(train[side].mean(axis=0) - train[~side].mean(axis=0)))[:300] for side in sides]
    columns = np.unique(strongest)

    def fit(log_c: float) -> list[LogisticRegression]:
        strength = {"alpha": 10**-log_c} if "alpha" in signature(LogisticRegression).parameters else {"C": 10**log_c}
        settings = {"l1_ratio": 1, "solver": "liblinear", "class_weight": "balanced", "random_state": 0, **strength}
        return [LogisticRegression(intercept_scaling=10, **settings).fit(train[:, columns], side) for side in sides]

    low, high = -2.5, 0.5
    best = fit(low)
    for _ in range(7):
        middle = (low + high) / 2
        models = fit(middle)
        if np.any([model.coef_[0] != 0 for model in models], axis=0).sum() <= SIZE:
            low, best = middle, models
        else:
            high = middle
    scores = np.column_stack([model.decision_function(test[:, columns]) for model in best])
    return classes[(scores[:, 0] > 0).astype(int) if len(classes) == 2 else scores.argmax(axis=1)]


def baselines(X: np.ndarray, y: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    """On the folds of a study's predictions."""
    scores = []
    for _, repeat in predictions.groupby("repeat"):
        calls = {"lasso": y.copy(), "ridge": y.copy()}
        for fold in repeat["fold"].unique():
            held_out = (repeat["fold"] == fold).to_numpy()
            scaling = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[~held_out])
            train, test = scaling.transform(X[~held_out]), scaling.transform(X[held_out])
            ridge = RidgeClassifierCV(np.logspace(0, 5, 11), class_weight="balanced")
            calls["ridge"][held_out] = ridge.fit(train, y[~held_out]).predict(test)
            calls["lasso"][held_out] = lasso_calls(train, y[~held_out], test)
        scores.append({name: balanced_accuracy_score(y, called) for name, called in calls.items()})
    return pd.DataFrame(scores).mean().to_dict()


def one_set(X: np.ndarray, y: np.ndarray, repeats: int) -> dict[str, object]:
    options = {"n_features": SIZE, "repeats": repeats, "compare": False, "learning_curve": False, "progress": False}
    study = run_study(X, y, selector="auto", **options)
    (auto, logistic), (auto_brier, logistic_brier) = (study.comparison[name] for name in ("balanced_accuracy", "brier"))
    kind = "multiclass" if len(study.classes) > 2 else "two classes"
    ours = {"auto": auto, "logistic": logistic, "auto Brier": auto_brier, "logistic Brier": logistic_brier}
    return {"kind": kind, **ours, **baselines(X, y, study.predictions)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", choices=SETS, default="development")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = load_sets(arguments.data, arguments.sets)
    table = pd.DataFrame([one_set(X, y, arguments.repeats) for X, y in sets.values()], list(sets))
    print(table.round(3).to_string(), table.groupby("kind").mean().round(3).to_string(), sep="\n\n")
