"""Telling counts of reads from other values."""

from dataclasses import replace

import numpy as np
from scipy.stats import linregress

from arise_jax.data.audit.likeness import some_columns
from arise_jax.data.cohort import Cohort
from arise_jax.data.values import mean_of_known
from arise_jax.support.findings import Action, Audit, Code, Finding
from arise_jax.support.messages import option, some

# The total of fewer features is no measure of depth: one real marker would move it.
_FEWEST_FEATURES, _FEWEST_TO_SEE_NOISE = 20, 100
_SMALLEST_TOP, _SMALLEST_ESTIMATED_TOP = 5, 50
# Mass spectrometers give whole numbers too, but far larger ones.
_LARGEST_TYPICAL = 10_000
_RARE, _UNEQUAL = 0.005, 1.2


def are_counts(values: np.ndarray) -> bool:
    """Whole counts, or estimated ones such as Salmon's. Scores, genotypes and clinical tables are none."""
    studied = some_columns(values)
    known = studied[np.isfinite(studied)]
    if values.shape[1] < _FEWEST_FEATURES or not known.size or known.max() < _SMALLEST_TOP:
        return False
    positive = known[known > 0]
    if np.fmin.reduce(values, axis=None) < 0 or np.median(positive) >= _LARGEST_TYPICAL:
        return False
    if _is_bounded(known) or _has_many_flags(studied):
        return False
    whole = np.mean(positive % 1 == 0)
    if whole > 0.95:
        return True
    if known.max() < _SMALLEST_ESTIMATED_TOP or values.shape[1] < _FEWEST_TO_SEE_NOISE:
        return False
    halves = np.mean(positive % 1 == 0.5)
    # Reads that fit one gene alone are counted whole. Rounding would leave as many halves as wholes.
    if whole > 0.2 + 2 * halves and np.mean(positive == 1) > _RARE:
        return True
    # An array's faint probes are noisy too, but its values come with one decimal.
    return bool(halves < 0.05 and _has_counting_noise(studied))


def _is_bounded(known: np.ndarray) -> bool:
    """Many values sit at the top of a score, or at the floor of a clipped intensity."""
    lowest, highest = known.min(), known.max()
    most = max(3, _RARE * known.size)
    return bool((known == highest).sum() > most or (lowest > 1 and (known == lowest).sum() > most))


def _has_many_flags(values: np.ndarray) -> bool:
    """A clinical table has columns of yes and no. Rare genes have only 0 and 1 too, but 1 is seldom."""
    is_flag = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0) & (mean_of_known(values, axis=0) > 0.3)
    return bool(is_flag.mean() > 0.1)


def _has_counting_noise(values: np.ndarray) -> bool:
    """Counting adds a variance equal to the mean, so the squared CV rises with 1/mean by a slope near 1."""
    totals = np.nansum(values, axis=1, keepdims=True)
    # TPM and the like have equal totals, and no depth is left in them.
    if np.quantile(totals, 0.9) < _UNEQUAL * np.quantile(totals, 0.1):
        return False
    scaled = values * totals.mean() / np.where(totals > 0, totals, np.nan)
    means = mean_of_known(scaled, axis=0)
    is_seen = means >= 0.5
    if len(np.unique(means[is_seen])) < _FEWEST_FEATURES:
        return False
    line = linregress(1 / means[is_seen], mean_of_known((scaled[:, is_seen] / means[is_seen] - 1) ** 2, axis=0))
    return bool(max(0.5, 3 * line.stderr) < line.slope < 3)


def with_empty_samples_missing(cohort: Cohort, columns: np.ndarray, audit: Audit) -> Cohort:
    """A sample without a single read in those columns has no counts per million."""
    counts = cohort.of_columns(columns)
    is_empty = (np.nansum(counts, axis=1) == 0) & ~np.isnan(counts).all(axis=1)
    names = cohort.samples[is_empty]
    found = f"Sample {some(names)} has no counts at all."
    response = "Its values count as missing. If its library failed, leave it out."
    if names.empty or not audit.mends(Finding(Code.NO_COUNTS, Action.MENDED, found, response, tuple(map(str, names)))):
        return cohort
    values = cohort.X.copy()
    values[np.ix_(is_empty, columns)] = np.nan
    return replace(cohort, X=values)


def counts_finding(block: str, is_normalised: bool) -> Finding:
    subject = f"The values of the block {block!r}" if block else "The values"
    measure = "with the normalisation that was asked for" if is_normalised else "per million (log-CPM)"
    found = f"{subject} look like counts, which all rise with the depth at which a sample was sequenced."
    way_out = option("accept", Code.COUNTS.value)
    response = f"They were taken as log2 counts {measure}. If they are something else, give {way_out}."
    return Finding(Code.COUNTS, Action.MENDED, found, response)
