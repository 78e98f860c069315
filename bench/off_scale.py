"""How many samples get no call: real held-out ones, and the same in other units.

    python -m bench.off_scale FOLDER_OF_NPZ [CSV_OF_CLINICAL_COLUMNS]...

A file holds X and y. Each half of its samples in turn trains a panel of 10 with the method auto, and the other half is
predicted. Classes of under 12 samples are left out. Counts get log-CPM, other large values the logarithm, and the rest
no transform. Each numeric column of a CSV is judged as a clinical predictor, by ten draws of 60 training rows.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from arise_jax import run_study
from arise_jax.data.preparation.terms import Term
from arise_jax.model.familiarity import is_in_other_units

MOST_FEATURES = 2000


def transform_for(X: pd.DataFrame) -> str:
    if X.min(axis=None) < 0 or X.max(axis=None) < 100:
        return "none"
    is_counts = (X % 1 == 0).all(axis=None) and (X <= 1).to_numpy().mean() > 0.2
    return "log-cpm" if is_counts else "log"


def forms_of(X: pd.DataFrame, transform: str) -> dict[str, pd.DataFrame]:
    forms = {"as trained": X}
    if transform != "log-cpm":
        forms |= {"× 1000": X * 1000, "÷ 1000": X / 1000, "× 10": X * 10}
    if transform != "none":
        forms |= {"log2": np.log2(X + 1), "log-CPM": np.log2(1e6 * X.div(X.sum(axis=1), axis=0) + 1)}
    elif X.min(axis=None) >= 0 and 5 < X.max(axis=None) < 25:
        forms["2 to the power"] = 2**X
    return forms


def one_set(file: Path) -> pd.Series | None:
    data = np.load(file)
    X, y = pd.DataFrame(data["X"][:, :MOST_FEATURES].astype(float)), data["y"]
    is_common = pd.Series(y).map(pd.Series(y).value_counts()).to_numpy() >= 12
    if len(set(y[is_common])) < 2:
        return None
    X, y, transform = X[is_common], y[is_common], transform_for(X)
    refused = []
    for train, test in StratifiedKFold(2, shuffle=True, random_state=0).split(X, y):
        quick = {"folds": 3, "repeats": 1, "compare": False, "progress": False}
        model = run_study(X.iloc[train], y[train], selector="auto", transform=transform, **quick).model
        forms = forms_of(X, transform).items()
        refused.append(pd.DataFrame({name: model.predict(one.iloc[test])["predicted"].isna() for name, one in forms}))
    return pd.Series({"transform": transform, "samples": len(X), **pd.concat(refused).mean()})


def one_table(file: Path) -> pd.Series:
    rng, rows = np.random.default_rng(0), []
    for _, column in pd.read_csv(file).select_dtypes("number").items():
        for _ in range(10):
            values = rng.permutation(column.dropna().to_numpy(float))
            term, new = Term.of(pd.Series(values[:60], name="x")), values[60:]
            factors = {"as trained": 1, "× 12": 12, "× 365": 365, "÷ 12": 1 / 12}
            rows.append({name: is_in_other_units(term, new * factor).mean() for name, factor in factors.items()})
    return pd.DataFrame(rows).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", type=Path, nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    by_set = {file.stem: one_set(file) for file in sorted(arguments.data.glob("*.npz"))}
    table = pd.DataFrame({name: row for name, row in by_set.items() if row is not None}).T.infer_objects()
    print(table.round(3).to_string(na_rep=""))
    print(f"Of {table['samples'].sum()} samples, {(table['samples'] * table['as trained']).sum():.0f} were refused.")
    print(table.drop(columns=["transform", "samples"]).mean().round(3).to_string())
    print(pd.DataFrame({file.stem: one_table(file) for file in arguments.tables}).T.round(4).to_string())
