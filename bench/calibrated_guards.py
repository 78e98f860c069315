"""How often a calibrated model withholds calls: from ordinary samples, and from values in the wrong units.

    python -m bench.calibrated_guards NAME.npz...

A collection with a `cohort` is trained on one site and calibrated for each other one. Any other set is trained
on one half and calibrated for the other. The known samples are five of each class, or five of one class alone.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from arise_jax import InputError, PairErrorSelector, PanelModel, calibrate_model, run_study

N_KNOWN, N_DRAWS = 5, 4
HIGHEST_LOGARITHM = 50


def share_withheld(model: PanelModel, X: pd.DataFrame) -> float:
    return model.predict(X)["predicted"].isna().mean()


def trials(model: PanelModel, X: pd.DataFrame, y: pd.Series) -> Iterator[dict[str, float]]:
    for seed in range(N_DRAWS):
        drawn = y.sample(frac=1, random_state=seed).groupby(y).head(N_KNOWN)
        one_class = drawn[drawn == drawn.unique()[0]]
        for name, known in [("all classes", drawn), ("one class", one_class)]:
            others = X.drop(known.index)
            if len(known) < N_KNOWN or others.empty:
                continue
            try:
                local = calibrate_model(model, X.loc[known.index], known)
            except InputError:
                yield {f"refused, {name}": 1}
                continue
            row = {f"refused, {name}": 0, f"no call, {name}": share_withheld(local, others)}
            if others.max(axis=None) > HIGHEST_LOGARITHM and others.min(axis=None) >= 0:
                row["log2 for amounts"] = share_withheld(local, np.log2(others + 1))
            elif 1 < others.max(axis=None) <= HIGHEST_LOGARITHM:
                row["amounts for log2"] = share_withheld(local, 2**others)
            if local.transform in ("none", "log"):
                row["× 1000"] = share_withheld(local, others * 1000)
            yield row


def of_file(file: Path) -> pd.Series:
    with np.load(file) as data:
        X, y = pd.DataFrame(data["X"].astype(float)).add_prefix("f"), pd.Series(data["y"])
        sites = pd.Series(data["cohort"]) if "cohort" in data else y.groupby(y).cumcount() % 2
    is_training = sites == pd.crosstab(sites, y).min(axis=1).idxmax()
    rows = np.arange(is_training.sum())
    folds = [(rows[rows % 5 > 0], rows[::5])]
    quick = {"folds": folds, "compare": False, "learning_curve": False, "progress": False, "accept": ["repeats"]}
    model = run_study(X[is_training], y[is_training], selector=PairErrorSelector(), **quick).model
    X = X[model.required_features]
    others = [sites == site for site in sites[~is_training].unique()]
    return pd.DataFrame([row for own in others for row in trials(model, X[own], y[own])]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    warnings.simplefilter("ignore")
    table = pd.DataFrame({file.stem: of_file(file) for file in parser.parse_args().files}).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
