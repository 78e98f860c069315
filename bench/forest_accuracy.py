"""Held-out balanced accuracy of the batched forest and of the same forest made of scikit-learn's trees.

    python -m bench.forest_accuracy SET.npz ...

Both get the same panels of 5, 15 and 35 features, chosen by SNR inside each of 5 × 20 folds. Fails if the means
differ by more than 0.01 on any set.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold

from arise_jax import FilterSelector, ForestClassifier
from bench.common import load_set
from tests import oracle


def accuracies(file: Path) -> pd.Series:
    X, labels = load_set(file)
    usable = pd.Series(labels).groupby(labels).transform("size").to_numpy() >= 5
    X, y, scores = X[usable], np.unique(labels[usable], return_inverse=True)[1], []
    for seed, (train, test) in enumerate(RepeatedStratifiedKFold(n_repeats=20, random_state=0).split(X, y)):
        path = FilterSelector("snr").fit(X[train], y[train]).path_
        for budget in (5, 15, 35):
            panel, _ = oracle.clean(X[:, path[:budget]], train)
            ours = ForestClassifier(random_state=seed).fit(panel[train], y[train]).predict(panel[test])
            theirs = oracle.argmax(oracle.class_scores(oracle.forest, panel[train], y[train], panel[test], seed))
            scores.append([balanced_accuracy_score(y[test], called) for called in (ours, theirs)])
    table = pd.DataFrame(scores, columns=["batched", "scikit-learn"])
    table["difference"] = table["batched"] - table["scikit-learn"]
    return pd.Series({**table.mean(), "standard error": table["difference"].sem()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    table = pd.DataFrame({file.stem: accuracies(file) for file in parser.parse_args().sets}).T
    print(table.round(4).to_string())
    sys.exit(int(table["difference"].abs().max() > 0.01))
