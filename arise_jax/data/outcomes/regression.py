"""The earlier home of the regressions."""

import numpy as np

from arise_jax.data.outcomes import AnyRegression  # noqa: F401
from arise_jax.data.outcomes.graded import Graded, Regression
from arise_jax.data.outcomes.survival import RISK_GROUPS, CoxRegression, survival_column  # noqa: F401


def fit_regression(columns: np.ndarray, outcome: Graded, least_last: float = -np.inf) -> Regression:
    return outcome.regression.fit(columns, outcome, least_last)
