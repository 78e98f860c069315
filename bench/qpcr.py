"""The how-to on qPCR, over many draws of the known samples and beside the published signature.

    python -m bench.qpcr tb_qpcr.npz

A panel is chosen on the arrays and RNA-seq, and calibrated on five qPCR samples of each class, or on five controls.
It and the signature are then scored on the other qPCR samples.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score, roc_auc_score

from arise_jax import InputError, PairErrorSelector, PanelModel, calibrate_model, run_study
from bench.common import machine
from examples.tuberculosis import draw_known, read_tables

POSITIVE = "active"
SIGNATURE = pd.Series({"GBP1": 1, "IFITM3": 1, "P2RY14": 1, "ID3": -1})


def scores_of(is_case: pd.Series, score: pd.Series, is_called: pd.Series) -> dict[str, float]:
    specificity, sensitivity = recall_score(is_case, is_called, average=None)
    rates = {"sensitivity": sensitivity, "specificity": specificity}
    return {"auc": roc_auc_score(is_case, score), "balanced accuracy": (sensitivity + specificity) / 2, **rates}


def of_panel(model: PanelModel, known: pd.DataFrame, others: pd.DataFrame) -> dict[str, float]:
    """Every sample is scored, even one that would get no call."""
    try:
        calibrated = calibrate_model(model, known[model.features], known["status"], ct=True)
    except InputError:
        return {"refused": 1}
    table = calibrated.predict(others, accept="off-scale")
    scores = scores_of(others["status"] == POSITIVE, table["score"], table["predicted"] == POSITIVE)
    return scores | {"no call": calibrated.predict(others)["predicted"].isna().mean(), "refused": 0}


def of_signature(known: pd.DataFrame, others: pd.DataFrame) -> dict[str, float]:
    """Its cutoff lies halfway between the means of the two classes in the same known samples."""
    of_known, score = (-table[SIGNATURE.index] @ SIGNATURE for table in (known, others))
    cutoff = of_known.groupby(known["status"]).mean().mean()
    return scores_of(others["status"] == POSITIVE, score, score >= cutoff)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("-k", "--n-features", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    study, qpcr = read_tables(arguments.file)
    X = study.drop(columns=["cohort", "status"])
    quick = {"compare": False, "learning_curve": False, "progress": False}
    selector = PairErrorSelector(n_features=arguments.n_features)
    model = run_study(
        X, study["status"], sites=study["cohort"], selector=selector, positive_class=POSITIVE, **quick
    ).model

    rows = []
    for seed in range(arguments.draws):
        drawn = draw_known(qpcr["status"], seed)
        known, others = qpcr.loc[drawn], qpcr.drop(drawn)
        methods = {
            "panel": of_panel(model, known, others),
            "panel, on the controls alone": of_panel(model, known[known["status"] != POSITIVE], others),
            "signature": of_signature(known, others),
        }
        rows += [{"method": method, "draw": seed, **scores} for method, scores in methods.items()]
    table = pd.DataFrame(rows).set_index(["method", "draw"])
    summary = table.groupby("method").describe(percentiles=[0.05, 0.95]).stack(level=0, future_stack=True)
    print(f"{machine()}\nThe panel: {', '.join(model.features)}")
    print(summary[["mean", "5%", "95%"]].dropna().round(3).to_string())
    gains = (table.loc["panel"] - table.loc["signature"])[["auc", "balanced accuracy"]]
    print("The panel less the signature, and the share of draws in which it leads:")
    print(pd.DataFrame({"mean": gains.mean(), "leads": np.mean(gains > 0, axis=0)}).round(3).to_string())


if __name__ == "__main__":
    main()
