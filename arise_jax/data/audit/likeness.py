"""How alike samples are, and which are as alike as only the samples of one patient would be."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.special import ndtri
from scipy.stats import median_abs_deviation, rankdata

FEWEST_FEATURES = 8
"""With fewer, strangers are alike by chance."""
SMALL_GROUP = 6
"""More samples than this may be a batch or a subtype, unless they share their outcome too."""

_FEATURES_STUDIED, _PAIRS_STUDIED = 3000, 2000
# Clustering holds a few tables of samples × samples, of 0.3 GB each at this limit.
_FEWEST_TO_CLUSTER, _MOST_TO_CLUSTER = 10, 6000
_PAIRS_IN_TAIL = 3
# A sample that is 0 in nearly all features is like any other such sample.
_FEWEST_UNUSUAL = 6
_HIGHEST_CORRELATION = 0.9999
# A cohort is one of repeated samples if this share of it, and this many samples, fall into clear clusters.
_REPEATED_SHARE, _FEWEST_REPEATED = 0.45, 12


def some_columns(values: np.ndarray) -> np.ndarray:
    """Evenly spaced columns, which are enough to judge the samples by."""
    return values[:, :: max(1, values.shape[1] // _FEATURES_STUDIED)]


def centred_ranks(values: np.ndarray, partitions: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Each value's rank in its feature, less the mean rank in its part of each partition. A missing value gets 0."""
    studied = some_columns(values)
    is_known = np.isfinite(studied)
    ranks = rankdata(np.where(is_known, studied, np.inf), axis=0) / np.maximum(1, is_known.sum(axis=0))
    for partition in [np.zeros(len(values)), *partitions]:
        for part in np.unique(partition):
            rows = partition == part
            ranks[rows] -= (ranks[rows] * is_known[rows]).sum(axis=0) / np.maximum(1, is_known[rows].sum(axis=0))
    return ranks * is_known


def profiles_of(values: np.ndarray, partitions: Sequence[np.ndarray] = ()) -> np.ndarray:
    """A row for each sample. The product of two rows is the samples' correlation, beyond what the partitions explain.

    The ranks are not scaled, so that a feature which few samples have counts little.
    """
    ranks = centred_ranks(values, partitions)
    spreads = ranks.std(axis=0)
    varies = spreads > 1e-9
    ranks, spreads = ranks[:, varies], spreads[varies]
    if varies.any():
        # Two samples are not related just because both are dilute.
        levels = ranks @ spreads / (spreads @ spreads)
        ranks -= np.outer(levels, spreads)
    return ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-12)


class Pairs(NamedTuple):
    """The pairs of samples that share a group."""

    number: int
    total_correlation: float

    @classmethod
    def within(cls, groups: np.ndarray, profiles: np.ndarray) -> "Pairs":
        sums = pd.DataFrame(profiles).groupby(groups).sum().to_numpy()
        return cls(count_pairs(groups), float((sums**2).sum() - (profiles**2).sum()) / 2)

    @property
    def correlation(self) -> float:
        return self.total_correlation / max(1, self.number)


def count_pairs(groups: np.ndarray) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum() // 2)


def excess_likeness(groups: np.ndarray, bands: np.ndarray, profiles: np.ndarray) -> float:
    """By how many standard errors the samples of a group are more alike than strangers with the same outcomes."""
    within = Pairs.within(groups, profiles)
    # Centring on the outcome leaves samples of one band a little unlike each other.
    n_of_one_band = count_pairs(groups * (bands.max() + 1) + bands)
    expected = n_of_one_band * Pairs.within(bands, profiles).correlation
    first, second = np.random.default_rng(0).integers(len(profiles), size=(2, _PAIRS_STUDIED))
    spread = (profiles[first] * profiles[second]).sum(axis=1)[first != second].std()
    return (within.total_correlation - expected) / max(1e-9, spread * np.sqrt(within.number))


class _Cluster(NamedTuple):
    rows: list[int]
    tightness: float
    """By how many standard deviations its two halves are more alike than strangers."""
    isolation: float
    """The gap to the nearest other sample, in units of how the next nearest are spread."""


def alike_samples(
    values: np.ndarray, bands: np.ndarray, sources: Sequence[np.ndarray], patients: np.ndarray
) -> list[list[int]]:
    """Clusters that look like one patient's samples, but lie in several of `patients`.

    Noise has clusters that are isolated but not tight, and subtypes are tight but not isolated. One cluster alone must
    be very much both. Less is enough where much of the cohort falls into clusters.
    """
    n_samples = len(values)
    if not _FEWEST_TO_CLUSTER <= n_samples <= _MOST_TO_CLUSTER:
        return []
    profiles = profiles_of(values, [*sources, bands])
    if profiles.shape[1] < FEWEST_FEATURES:
        return []
    shuffled = np.random.default_rng(0).permuted(some_columns(values), axis=0)
    least_spread = _spread_of_tail(profiles_of(shuffled, [*sources, bands]))
    is_telling = _is_telling(some_columns(values))
    clusters = [
        one
        for one in _clusters(profiles, bands, least_spread)
        if is_telling[one.rows].all() and len(set(patients[one.rows])) > 1
    ]

    def clear(isolation: float, n_by_chance: float) -> list[list[int]]:
        """Those that are as isolated, and so tight that only `n_by_chance` pairs of strangers would be."""
        tightness = -ndtri(n_by_chance / (n_samples * (n_samples - 1) / 2))
        return [one.rows for one in clusters if one.isolation > isolation and one.tightness > tightness]

    few = n_samples / 20
    plain = [*(rows for rows in clear(1, 1) if len(rows) <= SMALL_GROUP), *clear(2, 1), *clear(3, few)]
    size_of = {row: len(rows) for rows in sorted(plain, key=len) for row in rows}
    if len(size_of) >= max(_FEWEST_REPEATED, _REPEATED_SHARE * n_samples):
        largest = 1.5 * np.median(list(size_of.values())) + 1
        return [*plain, *(rows for rows in clear(0, few) if len(rows) <= largest)]
    return [rows for rows in clear(6, 1e-6) if len(rows) <= SMALL_GROUP]


def _clusters(profiles: np.ndarray, bands: np.ndarray, least_spread: float) -> Iterator[_Cluster]:
    """The branches of an average-linkage tree that are small enough to be one patient."""
    n_samples = len(profiles)
    likeness = _likeness(profiles)
    of_pairs = squareform(likeness, checks=False)
    usual, highest = np.median(of_pairs), of_pairs.max()
    spread = max(median_abs_deviation(of_pairs, scale="normal"), least_spread)
    members = [[row] for row in range(n_samples)]
    for first, second, distance, _ in linkage(highest - of_pairs, "average"):
        halves = members[int(first)], members[int(second)]
        rows = [*halves[0], *halves[1]]
        members.append(rows)
        if len(rows) > max(4, n_samples // 6) or (len(rows) > SMALL_GROUP and np.ptp(bands[rows])):
            continue
        joined_at = highest - distance
        # A mean over many pairs varies less by chance, unless the samples of each half are all alike.
        error = spread * np.prod([np.linalg.norm(profiles[half].mean(axis=0)) for half in halves])
        others = np.sort(np.delete(likeness[rows].mean(axis=0), rows))[::-1]
        n_nearest = min(max(10, 3 * len(rows)), len(others) // 2)
        unit = (others[:n_nearest] - others[n_nearest]).mean()
        yield _Cluster(rows, (joined_at - usual) / max(error, 1e-9), (joined_at - others[0]) / max(unit, 1e-9))


def _is_telling(values: np.ndarray) -> np.ndarray:
    """Which samples have enough values other than their features' lowest and middle ones, which are often 0."""
    is_known = np.isfinite(values)
    ascending = np.sort(np.where(is_known, values, np.inf), axis=0)
    middles = ascending[np.maximum(0, is_known.sum(axis=0) - 1) // 2, np.arange(values.shape[1])]
    n_unusual = np.min([(is_known & (values != usual)).sum(axis=1) for usual in (ascending[0], middles)], axis=0)
    return n_unusual >= min(_FEWEST_UNUSUAL, values.shape[1] / 3)


def _likeness(profiles: np.ndarray) -> np.ndarray:
    """Samples × samples: their correlations, on Fisher's scale."""
    return np.arctanh(np.clip(profiles @ profiles.T, -_HIGHEST_CORRELATION, _HIGHEST_CORRELATION))


def _spread_of_tail(strangers: np.ndarray) -> float:
    """The spread of a normal distribution that reaches as far as the likeness of strangers does.

    In sparse data two strangers that share one or two features are very alike. Shuffling each feature shows how alike.
    """
    of_pairs = squareform(_likeness(strangers), checks=False)
    share = _PAIRS_IN_TAIL / len(of_pairs)
    return float((np.quantile(of_pairs, 1 - share) - np.median(of_pairs)) / -ndtri(share))


def identical_samples(values: np.ndarray) -> list[list[int]]:
    """Sets of equal rows, unless the features have so few values that strangers would be equal too."""
    by_content: dict[int, list[int]] = {}
    for row, own in enumerate(values):
        # Adding 0.0 makes −0.0 and 0.0 the same bytes.
        by_content.setdefault(hash(np.where(np.isfinite(own), own + 0.0, np.inf).tobytes()), []).append(row)
    equal = [rows for rows in by_content.values() if len(rows) > 1]
    if not equal:
        return []
    studied, n_samples = some_columns(values), len(values)

    def is_beyond_chance(row: int) -> bool:
        is_known = np.isfinite(studied[row])
        shares = (studied[:, is_known] == studied[row, is_known]).mean(axis=0)
        return bool(np.log(shares).sum() < np.log(0.01 / n_samples**2))

    is_telling = _is_telling(studied)
    return [rows for rows in equal if is_telling[rows[0]] and is_beyond_chance(rows[0])]


def thirds(values: np.ndarray) -> np.ndarray:
    """Which third of the values each lies in, numbered from 0. Ties may leave fewer than three."""
    shares = (rankdata(values) - 0.5) / len(values)
    return np.unique((3 * shares).astype(int), return_inverse=True)[1]
