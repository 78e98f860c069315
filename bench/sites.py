"""Each site left out in turn: the method auto, beside pooled pair error and a lasso on each site's z-scores.

    python -m bench.sites FOLDER_OF_NPZ

A file holds X, y and cohort. All have 10 features, and the figures are mean balanced accuracies over the sites.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from arise_jax import run_study
from bench.auto import lasso_calls


def lasso_on_z_scores(X: np.ndarray, y: np.ndarray, sites: np.ndarray) -> float:
    by_site = pd.DataFrame(X).groupby(sites)
    z = ((pd.DataFrame(X) - by_site.transform("mean")) / by_site.transform("std")).fillna(0).to_numpy()
    held_out = [sites == site for site in np.unique(sites)]
    return np.mean([balanced_accuracy_score(y[rows], lasso_calls(z[~rows], y[~rows], z[rows])) for rows in held_out])


def one_collection(X: np.ndarray, y: np.ndarray, sites: np.ndarray) -> dict[str, float]:
    study = run_study(X, y, sites=sites, selector="auto", compare=False, progress=False)
    return {
        "auto": study.estimate,
        **study.site_use["estimate"],
        "pooled": study.comparison.at["Pair error", "balanced_accuracy"],
        "lasso": lasso_on_z_scores(X, y, sites),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    warnings.simplefilter("ignore")
    files = {file.stem: np.load(file) for file in sorted(parser.parse_args().data.glob("*.npz"))}
    with_classes = {name: data for name, data in files.items() if "y" in data}
    table = pd.DataFrame(
        {
            name: one_collection(data["X"].astype(float), data["y"], data["cohort"])
            for name, data in with_classes.items()
        }
    )
    print(table.assign(mean=table.mean(axis=1)).T.round(3).to_string())
