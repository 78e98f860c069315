"""Noticing a table that holds each sample twice, as before and after a correction."""

import re

import numpy as np
import pandas as pd

from arise_jax.data.audit.likeness import Pairs, profiles_of, some_columns
from arise_jax.data.audit.patients import Stems, cuts_of
from arise_jax.data.values import mean_of_known
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import option, some

_PROCESSING = re.compile(
    r"combat|ruv|sva|limma|loess|quantile|vsn|vst|rlog|voom|tmm|rma|zscore|log|tpm|[fr]pkm|cpm|counts|raw|pval(ue)?"
    r"|(batch|un)?(corrected|normali[sz]ed|adjusted|scaled|imputed|filtered|transformed|harmoni[sz]ed|processed)"
)
_REPLICATE = re.compile(r"[a-z]|(tech|bio)?rep(licate|eat)?|(re)?run|dup(licate)?|copy|batch|lane|inj(ection)?|plate")
_FEWEST_SAMPLES, _MOST_MEASURES = 3, 4
_LEAST_SHARE = 0.75
_NEAR_COPY, _LARGE_FACTOR = 0.9, 10
# Between replicates, the mean squared t of the features' differences is near 1.
_SYSTEMATIC = 5


def two_measures(values: np.ndarray, samples: pd.Index, outcome: np.ndarray) -> Finding | None:
    """Two visits or two injections are different samples. Two ways to compute one sample's values are not."""
    for cut in cuts_of(samples):
        rows = _rows_by_measure(cut, outcome)
        if rows is not None and _differ_in_processing(values, rows):
            first = samples[rows.iloc[0]]
            pattern = str(first[-1]).replace(str(rows.index[0]), "*", 1)
            return Finding(
                Code.TWO_MEASURES,
                Action.STOPPED,
                f"The table seems to hold {rows.shape[1]} measures of each sample, such as {some(first)}. Each sample "
                "would count more than once, and on different scales.",
                f"Keep one measure, by leaving out the others with {option('drop_samples')} and a pattern such as "
                f"{pattern!r}.",
                tuple(map(str, samples[rows.to_numpy().ravel()])),
            )
    return None


def two_scales(values: np.ndarray, samples: pd.Index) -> Finding | None:
    """Columns that no rule knew for a second measure, such as P values beside intensities, differ in size."""
    studied = some_columns(values)
    sizes = np.nan_to_num(mean_of_known(np.abs(np.where(np.isfinite(studied), studied, np.nan)), axis=1))
    order = np.argsort(sizes)
    smaller, larger = sizes[order[:-1]], sizes[order[1:]]
    is_step = (smaller > 0) & (larger > _LARGE_FACTOR * smaller)
    quarter = -(-len(values) // 4)
    if len(values) < 2 * _FEWEST_SAMPLES or not is_step[quarter - 1 : len(values) - quarter].any():
        return None
    found = (
        f"Some samples, such as {some(samples[order[-1:]])}, have values over {_LARGE_FACTOR} times those of many "
        f"others, such as {some(samples[order[:1]])}."
    )
    ways = f"If they are different measures, keep one with {option('drop_samples')}."
    return Finding(Code.TWO_SCALES, Action.DOUBTED, found, ways)


def _rows_by_measure(cut: Stems, outcome: np.ndarray) -> pd.DataFrame | None:
    """Stem × rest, if nearly every stem has each of a few rests, and always the same outcome."""
    table = pd.DataFrame({"stem": cut.stems, "rest": cut.rests, "outcome": pd.factorize(outcome)[0]})
    if not 2 <= table["rest"].nunique() <= _MOST_MEASURES or table.duplicated(["stem", "rest"]).any():
        return None
    if table.groupby("stem")["outcome"].nunique().max() > 1:
        return None
    rows = table.reset_index().pivot(index="stem", columns="rest", values="index").dropna().astype(int)
    return rows if len(rows) >= _FEWEST_SAMPLES and rows.size >= _LEAST_SHARE * len(table) else None


def _differ_in_processing(values: np.ndarray, rows: pd.DataFrame) -> bool:
    words = [set(re.findall(r"[^\W\d_]+", rest.lower())) for rest in rows.columns]
    differing = set.union(*words) - set.intersection(*words)
    if all(map(_REPLICATE.fullmatch, differing)):
        return False
    if any(map(_PROCESSING.fullmatch, differing)):
        return True
    first, last = (some_columns(values)[rows.iloc[:, column]] for column in (0, -1))
    smaller, larger = sorted(np.nan_to_num(mean_of_known(np.abs(one).ravel(), axis=0)) for one in (first, last))
    if larger > _LARGE_FACTOR * smaller:
        return True
    profiles = [profiles_of(one) for one in (first, last)]
    if profiles[0].shape != profiles[1].shape:
        return False
    pairs = Pairs.within(np.tile(np.arange(len(rows)), 2), np.vstack(profiles))
    differences = np.nan_to_num(first - last)
    is_systematic = len(rows) * (differences.mean(axis=0) ** 2).sum() > _SYSTEMATIC * differences.var(axis=0).sum()
    return pairs.correlation > _NEAR_COPY and bool(is_systematic)
