"""Outer cross-validation of APDHE-Pareto, each of its candidates, the mean of all, and StackingClassifier.

    python -m bench.apdhe_accuracy TABLE.csv ... SET.npz ... [--groups STEM=COLUMN:PATTERN]

A table has its label in the last column. A set is reduced to 15 features by ARISE, inside the folds. --groups takes
each sample's group from a column of one table, as the part that the pattern's parentheses match. Scores are means
over 5 folds. APDHE decides by its threshold, and the others by probability over prior, so all aim at balanced accuracy.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from arise_jax import APDHEClassifier, ARISESelector
from arise_jax.ensemble import default_candidates
from arise_jax.support.foreign import seeded_clone
from bench.common import load_set


def stock_candidates(scoring: Any) -> dict[str, Any]:
    """The default pool, with stock preprocessing and tuning."""
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (encoder, make_column_selector(dtype_exclude="number")), remainder=SimpleImputer(strategy="median")
    )
    pool = {}
    for name, (estimator, grid) in default_candidates().items():
        steps = seeded_clone(Pipeline([("columns", columns), ("scale", StandardScaler()), ("model", estimator)]), 0)
        grid = {f"model__{key}": values for key, values in grid.items()}
        pool[name] = GridSearchCV(steps, grid, scoring=scoring, cv=3) if grid else steps
    return pool


def macro_auc(model: Any, X: pd.DataFrame, y: np.ndarray) -> float:
    scores = model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)
    indicators = np.eye(y.max() + 1)[y]
    return roc_auc_score(indicators if scores.ndim == 2 else y, scores)


def splits(y: np.ndarray, groups: np.ndarray | None) -> list[tuple[np.ndarray, np.ndarray]]:
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(5, shuffle=True, random_state=0)
    return list(splitter.split(y, y, groups))


def evaluate(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None, selector: Any) -> pd.DataFrame:
    rows = []
    for train, test in splits(y, groups):
        seen, new, train_groups = X.iloc[train], X.iloc[test], None if groups is None else groups[train]
        model = APDHEClassifier(selector=selector, refit_all=True).fit(seen, y[train], train_groups)
        found = model.predict_candidates(new)
        found |= {"mean of all": np.mean(list(found.values()), axis=0), "APDHE": model.predict_proba(new)}
        calls = {"APDHE": model.predict(new)}
        if selector is not None:
            seen, new = model.selector_.transform(seen), model.selector_.transform(new)
        stacking = StackingClassifier(list(stock_candidates(macro_auc).items()), cv=splits(y[train], train_groups))
        found["stacking"] = stacking.fit(seen, y[train]).predict_proba(new)
        for name, p in found.items():
            called = calls.get(name, (p / np.bincount(y[train])).argmax(axis=1))
            auc = roc_auc_score(np.eye(p.shape[1])[y[test]], p)
            rows.append((name, auc, brier_score_loss(y[test], p), balanced_accuracy_score(y[test], called)))
    return (
        pd.DataFrame(rows, columns=["model", "auc", "brier", "balanced_accuracy"]).groupby("model", sort=False).mean()
    )


def evaluate_file(file: Path, grouping: str | None) -> pd.DataFrame:
    if file.suffix == ".npz":
        X, labels = load_set(file)
        return evaluate(
            pd.DataFrame(X).add_prefix("f"), np.unique(labels, return_inverse=True)[1], None, ARISESelector(15)
        )
    table, groups = pd.read_csv(file), None
    if grouping:
        column, pattern = grouping.split(":", 1)
        groups = table.pop(column).str.extract(pattern, expand=False).to_numpy(dtype=object)
    return evaluate(table.iloc[:, :-1], np.unique(table.iloc[:, -1], return_inverse=True)[1], groups, None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--groups", action="append", default=[])
    arguments = parser.parse_args()
    groupings = dict(text.split("=", 1) for text in arguments.groups)
    results = pd.concat({file.stem: evaluate_file(file, groupings.get(file.stem)) for file in arguments.files})
    for metric, scores in results.items():
        table = scores.unstack(level=0, sort=False)
        singles = table.loc[table.index.intersection(list(default_candidates()))]
        table.loc["best in hindsight"] = singles.min() if metric == "brier" else singles.max()
        print(f"\n{metric}\n{table.assign(mean=table.mean(axis=1)).round(3).to_string()}")
