"""Time one APDHE fit, and the same pool nested from stock scikit-learn parts.

    python -m bench.apdhe_speed TABLE.csv

The table holds numbers, and the label in its last column. Both run in this process, APDHE first, so that it pays for
the compilation.
"""

import argparse
import resource
import time
from pathlib import Path

import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_predict

from arise_jax import APDHEClassifier
from bench.apdhe_accuracy import stock_candidates
from bench.common import machine

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    table = pd.read_csv(parser.parse_args().table)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]

    start = time.perf_counter()
    model = APDHEClassifier().fit(X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"APDHEClassifier: {time.perf_counter() - start:.1f} s, {peak:.2f} GB, on {machine()}")

    start = time.perf_counter()
    for name, candidate in stock_candidates("roc_auc").items():
        calibrated = CalibratedClassifierCV(candidate, cv=3, ensemble=False)
        cross_val_predict(calibrated, X, y, cv=5, method="predict_proba")
        if name in model.members_:
            calibrated.fit(X, y)
    print(f"Stock nesting: {time.perf_counter() - start:.1f} s")
