"""Record scikit-survival's scores of seeded inputs, for the tests: `python bench/record_survival.py`.

It needs scikit-survival, and nothing of arise_jax.
"""

import json
from pathlib import Path

import numpy as np
import sksurv
from sksurv import metrics
from sksurv.nonparametric import CensoringDistributionEstimator
from sksurv.util import Surv

N_SAMPLES, HORIZON, LEAST_UNCENSORED = 150, 7, 0.2


def case(seed: int, usual_time: float, usual_follow_up: float) -> dict[str, object]:
    """Whole times from 0 and scores with one decimal, so that events tie with events and with censorings."""
    rng = np.random.default_rng(seed)
    level = rng.normal(size=N_SAMPLES)
    until_event = np.round(usual_time * rng.exponential(np.exp(-level))).astype(int)
    followed = np.ceil(rng.exponential(usual_follow_up, N_SAMPLES)).astype(int)
    time, event = np.minimum(until_event, followed), until_event <= followed
    risk = np.round(level + rng.normal(size=N_SAMPLES), 1)
    survival = np.round(np.exp(-0.7 * np.exp(risk / 2)), 2)

    # scikit-survival weighs an event by G(T), and the definition by G(T−). They agree once each censoring comes just
    # after the events of its time, and the horizon just after that.
    y, horizon = Surv.from_arrays(event, time + 0.5 * ~event), HORIZON + 0.75
    uncensored = CensoringDistributionEstimator().fit(y).predict_proba(y["time"])
    last = y["time"][uncensored < LEAST_UNCENSORED].min()
    expected = {
        "c_index": metrics.concordance_index_censored(event, time, risk)[0],
        "uno_c": metrics.concordance_index_ipcw(y, y, risk, tau=last)[0],
        "auc": metrics.cumulative_dynamic_auc(y, y, risk, [horizon])[0][0],
        "brier": metrics.brier_score(y, y, survival, horizon)[1][0],
    }
    inputs = {"time": time, "event": event.astype(int), "risk": risk, "survival": survival}
    return {"horizon": HORIZON, "expected": expected} | {name: values.tolist() for name, values in inputs.items()}


if __name__ == "__main__":
    recorded = {"scikit-survival": sksurv.__version__, "cases": [case(0, 10, 30), case(1, 20, 8)]}
    (Path(__file__).parents[1] / "tests/reference/survival_scores.json").write_text(json.dumps(recorded) + "\n")
