"""Features that give the outcome away: the outcome in another form, or another outcome of the same patients."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import stats
from scipy.special import gammaln
from sklearn.utils import gen_batches

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.base import Outcome
from arise_jax.data.values import COLUMNS_AT_ONCE, correlations_with, unit_ranks
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, option, some

_ENDPOINT = (
    r"os|pfs|pfi|dfs|dfi|dss|rfs|efs|dmfs|ttp|ttr|bcr|(overall|(progression|disease|relapse|event).?free).?survival"
)
_COURSE = r"surv(ival)?|death|relapse|recurrence|progression|follow.?up|event"
_UNIT = r"time|days?|months?|mos|years?|yrs|weeks?"
_NAMES_AN_OUTCOME = re.compile(
    rf"_?(({_ENDPOINT}|{_COURSE})[\W_]?({_UNIT}|status|event|ind|cens(or(ed)?)?)([\W_]+({_UNIT})\)?)?"
    rf"|({_UNIT})[\W_]?(to|until)[\W_]?({_COURSE}|last.*)|vital.?status|(overall.?)?survival|follow.?up|futime|fustat)",
    re.IGNORECASE,
)
# EFS and TTR are genes too, so these count only with the values of an outcome.
_MAY_NAME_AN_OUTCOME = re.compile(
    rf"_?({_ENDPOINT}|{_COURSE}|dead|died|deceased|alive|censored|status|outcome|respon(se|der)|diagnosis|label|class)",
    re.IGNORECASE,
)
_MOST_CODES = 10
# How many of all the features may match so well by chance.
_BY_CHANCE, _SUSPECT = 0.005, 0.051
_NEAR_COPY, _MOST_OUT_OF_ORDER = 0.9, 0.01
_FEWEST_CENSORED, _LEAST_SHARE_EQUAL = 10, 0.2
_COPY_CORRELATION = 0.999


def leaking_features(cohort: Cohort, excluded: np.ndarray) -> Iterator[Finding]:
    """The cohort holds the values before any transform. The columns `excluded` cannot be chosen, and so do no harm."""
    values, (codes, numbers, is_censored) = cohort.X, cohort.outcome.telltales
    is_copy, is_other = np.zeros((2, cohort.n_features), bool)
    blocks = gen_batches(cohort.n_features, COLUMNS_AT_ONCE)
    n_codes = np.concatenate([_count_codes(values[:, block]) for block in blocks])
    if codes is not None:
        is_copy |= _recoded(values, n_codes, codes)
    if numbers is not None:
        is_copy |= _in_the_same_order(values, numbers)
        if is_censored is not None:
            is_other |= _knows_the_follow_up(values, numbers, is_censored)
    for column, name in enumerate(map(str, cohort.features)):
        is_flag = n_codes[column] == 2 and np.nanmax(values[:, column]) <= 2
        if _NAMES_AN_OUTCOME.fullmatch(name) or (is_flag and _MAY_NAME_AN_OUTCOME.fullmatch(name)):
            is_other[column] = True
    is_copy[excluded] = is_other[excluded] = False

    if is_copy.any():
        yield _leak(Code.OUTCOME_COPY, "The outcome itself, in another form,", cohort.features[is_copy])
    if (is_other & ~is_copy).any():
        yield _leak(Code.OTHER_OUTCOME, "Another outcome of the same patients", cohort.features[is_other & ~is_copy])


def _leak(code: Code, subject: str, names: pd.Index) -> Finding:
    found = (
        f"{subject} seems to be among the features: {some(names, 12)}. It would lead the panel, and a new patient "
        "would not have it."
    )
    return Finding(code, Action.STOPPED, found, f"Leave it out with {option('drop')}.", features=tuple(map(str, names)))


def _count_codes(values: np.ndarray) -> np.ndarray:
    """How many different values each column has; or 0 if they are too many to be codes."""
    n_values = _count_values(values[: 3 * _MOST_CODES])
    # The first few samples rule out nearly all measurements.
    n_values[n_values <= _MOST_CODES] = _count_values(values[:, n_values <= _MOST_CODES])
    return np.where(n_values <= min(_MOST_CODES, len(values) / 2), n_values, 0)


def _count_values(values: np.ndarray) -> np.ndarray:
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)


def _recoded(values: np.ndarray, n_codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The columns of a few codes that say who is in some class, as a 0/1 copy or a stage does."""
    coded = np.flatnonzero(n_codes > 1)
    own = values[:, coded]
    is_flawless = _has_a_value_for_each_class(own, labels)
    # Among genotypes or sparse counts, a strong marker has few values too. There only a flawless copy counts.
    are_usual = len(coded) > max(_MOST_CODES, 0.1 * len(n_codes))
    is_coarse = n_codes[coded] <= len(labels) / 8
    is_whole = (np.nan_to_num(own) % 1 == 0).all(axis=0)
    # Among measurements, a flawless copy is suspect however few the samples are.
    suspects = coded[is_flawless & (not are_usual)]
    coded = coded[is_flawless if are_usual else is_flawless | (is_whole & is_coarse)]
    found = np.zeros(len(n_codes), bool)
    for column in coded:
        is_known = np.isfinite(values[:, column])
        table = stats.contingency.crosstab(values[is_known, column], labels[is_known]).count
        for members in table.T:
            others = table.sum(axis=1) - members
            says_member = members > others
            hits, false_alarms = members[says_member].sum(), others[says_member].sum()
            youden = hits / members.sum() - false_alarms / max(1, others.sum())
            if others.any() and youden >= _NEAR_COPY:
                chance = stats.hypergeom.sf(hits - 1, table.sum(), members.sum(), hits + false_alarms)
                found[column] |= chance * (n_codes > 1).sum() < _BY_CHANCE or (column in suspects and chance < _SUSPECT)
    return found


def _has_a_value_for_each_class(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    by_class = [values[labels == label] for label in np.unique(labels)]
    lowest, highest = (np.array([pick.reduce(own, axis=0) for own in by_class]) for pick in (np.fmin, np.fmax))
    return (lowest == highest).all(axis=0) & (np.diff(np.sort(lowest, axis=0), axis=0) > 0).all(axis=0)


def _in_the_same_order(values: np.ndarray, quantity: np.ndarray) -> np.ndarray:
    """The columns that never disagree with the quantity on which of two samples is higher, or always do.

    That holds for other units, for logarithms and for rounded values, and for no measurement with an error of its own.
    """
    [correlations] = correlations_with(unit_ranks(quantity[:, None]), values)
    found = np.zeros(len(correlations), bool)
    for column in np.flatnonzero(np.abs(correlations) > 0.7):
        is_known = np.isfinite(values[:, column])
        own, other = values[is_known, column] * np.sign(correlations[column]), quantity[is_known]
        agreements = np.sign(own[:, None] - own) * np.sign(other[:, None] - other)
        chance = np.exp(-min(_log_orders(own), _log_orders(other)))
        is_in_order = (agreements < 0).sum() <= _MOST_OUT_OF_ORDER * np.count_nonzero(agreements)
        found[column] = is_in_order and chance * len(correlations) < _BY_CHANCE
    return found


def _log_orders(values: np.ndarray) -> float:
    """The logarithm of the number of different orders in which these values can stand."""
    return float(gammaln(len(values) + 1) - gammaln(np.unique(values, return_counts=True)[1] + 1).sum())


def _knows_the_follow_up(values: np.ndarray, time: np.ndarray, censored: np.ndarray) -> np.ndarray:
    """No marker can tell when a censored patient was last seen. The time to another event is often that very time."""
    is_equal = values == time[:, None]
    found = np.zeros(values.shape[1], bool)
    for column in np.flatnonzero(is_equal.mean(axis=0) >= _LEAST_SHARE_EQUAL):
        found[column] = len(np.unique(time[is_equal[:, column]])) >= _MOST_CODES
    if censored.sum() >= _FEWEST_CENSORED:
        [correlations] = correlations_with(unit_ranks(time[censored, None]), values[censored])
        n_known = np.isfinite(values[censored]).sum(axis=0)
        chance = stats.norm.sf(np.arctanh(np.minimum(correlations, 0.9999)) * np.sqrt(np.maximum(n_known - 3, 0)))
        found |= (correlations >= _NEAR_COPY) & (chance * len(found) < _BY_CHANCE)
    return found


def check_clinical(table: pd.DataFrame, outcome: Outcome) -> None:
    for name, column in table.items():
        known = column.replace([np.inf, -np.inf], np.nan).dropna()
        if known.nunique() < 2:
            raise InputError(f"The clinical column {name!r} is empty or the same in every sample. Leave it out.")
        if _has_many_values(known) and not is_numeric_dtype(column):
            raise InputError(
                f"The clinical column {name!r} has another text in most samples, as an ID has. Leave it out."
            )
        for part, truth in outcome.columns.items():
            if _gives_away(known, pd.Series(truth[known.index], known.index)):
                raise InputError(
                    f"The clinical column {name!r} gives the {part} of every sample, so it is the label under another "
                    "name, and nothing could add to it. Leave it out."
                )


def _gives_away(column: pd.Series, truth: pd.Series) -> bool:
    """Whether each of its few values has one truth; or with many, whether it orders the samples as the truth does."""
    if truth.nunique() < 2:
        return False
    if not _has_many_values(column):
        return bool((truth.groupby(column).nunique() == 1).all())
    return is_numeric_dtype(truth) and abs(column.corr(truth.astype(float), "spearman")) > _COPY_CORRELATION


def _has_many_values(column: pd.Series) -> bool:
    return column.nunique() > len(column) / 2
