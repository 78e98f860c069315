"""Rows and columns that were computed from the others: totals, means, spreads, ratios and P values.

A name only raises the suspicion, since a patient may be called Max and a gene SUM1. The numbers settle it, and where
they leave no doubt, they need no name.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress, groupby, permutations
from typing import NamedTuple

import numpy as np

from arise_jax.data.beyond import measured
from arise_jax.io.cells.grid import Grid
from arise_jax.io.cells.vocabulary import are
from arise_jax.io.samples.joining import best_match
from arise_jax.io.settings import ReadSettings, matching
from arise_jax.io.tables.matrix import left_out
from arise_jax.io.tables.measures import find_measures
from arise_jax.support.messages import InputError, option

_VALUES_STUDIED, _MOST_GROUPS, _MOST_OF_A_KIND, _MOST_SKIPPED = 300, 16, 100, 8
# The rest may be columns such as a batch's number, which nobody sums.
_SHARE_THAT_FITS, _FEWEST_CELLS, _FEWEST_FEATURES = 0.75, 3, 3
# In units of the sample that lies farthest from the others.
_ODD, _FAR_APART = 1.5, 3
# Without a name: the cells studied, the share that must fit, and how rarely a real sample may fit so well.
_MOST_CELLS, _FEWEST_STUDIED, _SHARE_WITHOUT_NAME, _BY_CHANCE = 50_000, 30, 0.9, 1e-8
_NUMBERING = re.compile(r"\d+|\b[a-z]\b")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])")
_FILLERS = frozenset(
    {"of", "all", "per", "the", "vs", "versus", "over", "grand", "overall", "row", "col", "column", "adj", "adjusted"}
    | {"group", "sample", "samples", "value", "values", "test", "t", "log", "log2", "log10", "abs", "percent", "pct"}
    | {"read", "reads", "count", "counts", "intensity", "area", "signal", "abundance", "expression", "expr", "ion"}
)

Statistics = Callable[[list[np.ndarray]], Iterator[np.ndarray]]
"""From the values of each group of samples to each row of numbers that a summary of them could hold."""


def _of_each(*statistics: Callable[[np.ndarray], np.ndarray]) -> Statistics:
    return lambda groups: (statistic(values) for values in groups for statistic in statistics)


def _mean(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=0)


def _sd(values: np.ndarray) -> np.ndarray:
    return np.nanstd(values, axis=0, ddof=1)


def _median(values: np.ndarray) -> np.ndarray:
    return np.nanmedian(values, axis=0) if np.isnan(values).any() else np.median(values, axis=0)


def _quartiles(groups: list[np.ndarray]) -> Iterator[np.ndarray]:
    for values in groups:
        # Excel's two definitions, of which the first is also R's.
        for method in ("linear", "weibull"):
            low, high = np.quantile(values, [0.25, 0.75], axis=0, method=method)
            yield from (low, high, high - low)


def _deviations(groups: list[np.ndarray]) -> Iterator[np.ndarray]:
    for values in groups:
        deviation = _median(np.abs(values - _median(values)))
        yield from (deviation, 1.4826 * deviation)  # R scales it to an SD


def _count(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values).sum(axis=0)


def _ratios(groups: list[np.ndarray]) -> Iterator[np.ndarray]:
    for one, other in permutations(map(_mean, groups), 2):
        yield from (one / other, np.log2(one / other), one - other, 2 ** (one - other))


class _Kind(NamedTuple):
    """`sure` words are hardly ever in a sample's name. `unsure` ones may be initials, or stable disease."""

    sure: str
    unsure: str
    statistics: Statistics
    fewest_cells: int = _FEWEST_CELLS


_NEVER = "(?!)"
_KINDS = [
    _Kind(_NEVER, "(sub)?totals?|sum|tic", _of_each(lambda values: np.nansum(values, axis=0)), fewest_cells=1),
    _Kind("(geo|base)?means?|averages?|avg", "ave?", _of_each(_mean, lambda values: np.exp(_mean(np.log(values))))),
    _Kind("medians?", "med", _of_each(_median)),
    _Kind("iqr|(inter ?)?quartiles?( range)?|quantiles?|percentiles?", _NEVER, _quartiles),
    _Kind(_NEVER, "mad", _deviations),
    _Kind(_NEVER, "range", _of_each(lambda values: np.nanmax(values, axis=0) - np.nanmin(values, axis=0))),
    _Kind("confidence interval|95 ci|ci ?95|skewness|kurtosis", _NEVER, _of_each()),
    _Kind("std? ?dev[ps]?|standard deviation", "s ?d|std", _of_each(_sd, lambda values: np.nanstd(values, axis=0))),
    _Kind("std? ?err(or)?|standard error", "sem?", _of_each(lambda values: _sd(values) / np.sqrt(_count(values)))),
    _Kind("variance", "var", _of_each(lambda values: _sd(values) ** 2)),
    _Kind(
        "coefficient of variation",
        "cv|rsd",
        _of_each(lambda values: _sd(values) / _mean(values), lambda values: 100 * _sd(values) / _mean(values)),
    ),
    _Kind("minimum", "min", _of_each(lambda values: np.nanmin(values, axis=0))),
    _Kind("maximum", "max", _of_each(lambda values: np.nanmax(values, axis=0))),
    _Kind(_NEVER, "^(n|count)$", _of_each(_count)),
    _Kind(r"ratios?|fold ?changes?|log ?\d* ?fc|lfc|difference", "fc|fold|diff|delta|vs", _ratios),
    _Kind("[pq] ?val(ue)?s?|p ?adj|adj p|fdr|t ?test|t ?stat(istic)?|anova", "^[pq]$", _of_each()),
]


def _word(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])({'|'.join(patterns)})(?![a-z])")


_WORDS = [_word(kind.sure, kind.unsure) for kind in _KINDS]
_SURE_WORD, _ANY_WORD = _word(*(kind.sure for kind in _KINDS)), _word(*(word.pattern for word in _WORDS))
# A quick look, for the many names of features: only a short one without a number can be a summary's.
_COULD_BE_SUMMARY = re.compile(r"\D{1,30}")


def _spaced(name: str) -> str:
    """A name as plain words.

    >>> _spaced("adj.P.Val"), _spaced("meanCtrl"), _spaced("KO/WT")
    ('adj p val', 'mean ctrl', 'ko vs wt')
    """
    return " ".join(re.findall(r"[^\W_]+", _CAMEL_HUMP.sub(" ", name).replace("/", " vs ").casefold()))


def names_a_summary(name: str) -> bool:
    return bool(_ANY_WORD.search(_spaced(name)))


def spread_over(positions: np.ndarray) -> np.ndarray:
    """Enough of the positions to judge by, from the first to the last."""
    return positions[:: 1 + len(positions) // _VALUES_STUDIED]


def some_numbers(body: Grid, samples_in: str, decimal: str | None) -> np.ndarray:
    """The values of features from all over the table, with a row for each sample."""
    studied = spread_over(np.arange(len(body.columns) if samples_in == "rows" else len(body)))
    part = body.part(columns=studied) if samples_in == "rows" else body.part(rows=studied)
    try:
        values = part.numbers(decimal, ()).values
    except InputError:  # these cells alone may leave the decimal mark open
        values = part.numbers(".", ()).values
    return values if samples_in == "rows" else values.T


def summary_samples(
    names: Sequence[str],
    read: Callable[[], np.ndarray],
    labels: Sequence[str] | None = None,
    *,
    may_be_measures: bool = False,
) -> np.ndarray:
    """Which of the would-be samples summarise the others. `read` gives their values, and is called only if needed."""
    spaced, read = list(map(_spaced, names)), cache(read)
    found = _named_summaries(names, spaced, read, labels, may_be_measures)
    if may_be_measures or (~found).sum() <= _FEWEST_FEATURES:
        return found
    values = read()
    step = -(-values.shape[1] // max(_FEWEST_STUDIED, _MOST_CELLS // len(values)))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return _with_computed(found, _finite(values[:, :: step or 1]), spaced, labels)


def _named_summaries(
    names: Sequence[str],
    spaced: list[str],
    read: Callable[[], np.ndarray],
    labels: Sequence[str] | None,
    may_be_measures: bool,
) -> np.ndarray:
    """One is proven if it holds the statistic that it names, of all samples or of a group.

    Without that, it takes two signs. While the names `may_be_measures`, such as each sample's ratio beside its
    intensity, fewer signs count.
    """
    by_name = _suspects(spaced)
    kinds = by_name if labels is None else by_name | _suspects([_spaced(label) or "none" for label in labels])
    is_suspect = kinds.any(axis=0)
    if not is_suspect.any() or (~is_suspect).sum() < 2:
        return np.zeros(len(names), bool)
    values = _finite(read())
    found = _proven(values, kinds, ~is_suspect, _groups(spaced, labels, is_suspect))
    is_suspect = found | by_name.any(axis=0)
    if not may_be_measures or find_measures(list(compress(names, ~is_suspect))) is None:
        oddness = _oddness(values, ~is_suspect)
        found = _with_believed(
            found, spaced, labels, is_suspect, np.minimum(oddness, _ODD) if may_be_measures else oddness
        )
    # A real sample with a suspect name is a part of the totals too.
    left = np.flatnonzero(kinds.any(axis=0) & ~found)
    for suspect in left.tolist() if 1 < len(left) <= _MOST_GROUPS else []:
        is_it = np.arange(len(names)) == suspect
        is_sample = ~found & ~is_it
        found |= _proven(values, kinds & is_it, is_sample, _groups(spaced, labels, ~is_sample))
    return found


def _with_computed(
    named: np.ndarray, values: np.ndarray, spaced: list[str], labels: Sequence[str] | None
) -> np.ndarray:
    """Add those that hold a statistic of three or more others beyond doubt, whatever they are called."""
    found = named.copy()
    for is_suspect in _unnamed_suspects(found, values, spaced, labels):
        is_sample = ~is_suspect & ~found
        groups = [values[group] for group in _groups(spaced, labels, ~is_sample) if group.sum() > 2][:_MOST_GROUPS]
        expected = np.array([row for kind in _KINDS for row in kind.statistics(groups)])
        for suspect in np.flatnonzero(is_suspect & ~found).tolist() if groups else []:
            found[suspect] = _is_surely_among(values[suspect], expected, values[is_sample])
    return found


def _unnamed_suspects(
    found: np.ndarray, values: np.ndarray, spaced: list[str], labels: Sequence[str] | None
) -> Iterator[np.ndarray]:
    """Sets of suspects, to be tried in turn. `found` may grow meanwhile."""
    forms = [_NUMBERING.sub("#", name) for name in spaced]
    counts = Counter(forms)
    is_odd = np.array([counts[form] < 3 for form in forms]) & ~found
    if 0 < is_odd.sum() <= min(len(forms) / 2, _MOST_OF_A_KIND):
        yield is_odd
    # Among its own group, a mean is still the mean, a median the median, and a sum is half the total.
    likely = set(np.flatnonzero(is_odd)[-1:].tolist())
    for group in _groups(spaced, labels, found):
        own = values[group]
        for expected in (_mean(own), _median(own), np.nansum(own, axis=0) / 2):
            tells = (own != 0) & ~np.isnan(own)
            n_close = (tells & np.isclose(own, expected, rtol=0.01, atol=0.51 * _last_digit(own))).sum(axis=1)
            if (n_close := n_close * (n_close >= _SHARE_THAT_FITS * tells.sum(axis=1))).any():
                likely.add(int(np.flatnonzero(group)[n_close.argmax()]))
    yield from (np.arange(len(forms)) == one for one in sorted(likely, reverse=True) if not found[one])


def _is_surely_among(own: np.ndarray, expected: np.ndarray, samples: np.ndarray) -> bool:
    """Whether the values are those of a row of `expected` to within rounding, as no real sample's would be."""
    slack = 0.51 * _last_digit(own) + np.clip(0.51 * _last_digit(samples), 1e-5 * np.abs(own), 1e-3 * np.abs(own))
    tells = ~np.isnan(own) & np.isfinite(expected) & ((own != 0) | (np.abs(expected) > slack))
    fits = tells & (np.abs(own - expected) <= slack)
    for cells in fits[fits.sum(axis=1) >= np.fmax(_SHARE_WITHOUT_NAME * tells.sum(axis=1), _FEWEST_CELLS)]:
        distances = np.abs(samples[:, cells] - own[cells])
        # A fit says little where other samples are about as near, or where these values hardly vary.
        usual = np.fmin(np.nanquantile(distances, 0.25, axis=0), _median(np.abs(own[cells] - _median(own[cells]))))
        is_replicate = (distances <= slack[cells]).mean(axis=1).max() > 0.5
        if not is_replicate and np.fmin(slack[cells] / usual, 1).prod() <= _BY_CHANCE:
            return True
    return False


def unclaimed(found: np.ndarray, names: Sequence[str], settings: ReadSettings) -> np.ndarray:
    """Those that were found, without the ones that the user keeps or that the sample sheet lists."""
    if not found.any():
        return found
    listed = {} if settings.sheet is None else best_match(names, settings.sheet, settings.id).ids
    return found & ~matching(names, settings.keep) & np.array([name not in listed for name in names], bool)


def notes_on_summaries(names: Sequence[str], found: np.ndarray, noun: str) -> list[str]:
    way_out = f" {option('keep')} makes one a sample."
    return left_out(compress(names, found), noun, " computed from the samples", way_out)


def summary_features(names: Sequence[str], read: Callable[[], np.ndarray]) -> np.ndarray:
    """Which features summarise the others. A word of its own, as in Total cholesterol, makes a name a feature's."""
    spaced = {one: _spaced(names[one]) for one in np.flatnonzero(are(_COULD_BE_SUMMARY, names)).tolist()}
    suspects = [one for one, name in spaced.items() if _ANY_WORD.search(name) and _other_words(name) <= _FILLERS]
    found = np.zeros(len(names), bool)
    if suspects and len(names) - len(suspects) > 1:
        values = _finite(read()).T
        kinds = np.zeros((len(_KINDS), len(names)), bool)
        kinds[:, suspects] = [[bool(word.search(spaced[one])) for one in suspects] for word in _WORDS]
        is_other = ~kinds.any(axis=0)
        # Among a few genes, MAX may well equal the highest of the others.
        kinds[1:] &= is_other.sum() >= _FEWEST_FEATURES
        # The first few columns may be about the samples, as age is.
        groups = [is_other & (np.cumsum(is_other) > n_skipped) for n_skipped in range(_MOST_SKIPPED)]
        found = _proven(values, kinds, is_other, [group for group in groups if group.sum() > is_other.sum() / 2])
        # Summaries come last, so the suspects before them may be among what was summed.
        is_before = np.arange(len(names)) <= np.flatnonzero(is_other)[-1]
        found |= _proven(values, kinds & ~is_before, is_before, [is_before])
        # The table may have been filtered since it was summed.
        for one in compress(suspects, kinds[0, suspects]):
            found[one] |= _exceeds(values[one], values[is_other])
    return found


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), measured(values), np.nan)


def _words_in(name: str) -> set[str]:
    """Both ctrl1 and ctrl are words of ctrl1."""
    return {*name.split(), *re.findall(r"[^\W\d]+", name)}


def _other_words(name: str) -> set[str]:
    return set(_ANY_WORD.sub(" ", name).split())


def _suspects(spaced: list[str]) -> np.ndarray:
    """For each kind, which names have its word. One that most have is the measure, or a part of the samples' names."""
    kinds = np.zeros((len(_KINDS), len(spaced)), bool)
    for position, name in enumerate(spaced):
        if _ANY_WORD.search(name):
            kinds[:, position] = [bool(word.search(name)) for word in _WORDS]
    kinds[kinds.sum(axis=1) > min(len(spaced) / 2, _MOST_OF_A_KIND)] = False
    is_nameless = np.array(spaced, object) == ""
    kinds[:, is_nameless] = is_nameless.sum() <= min(len(spaced) / 2, _MOST_OF_A_KIND)
    return kinds


def _groups(spaced: list[str], labels: Sequence[str] | None, is_suspect: np.ndarray) -> list[np.ndarray]:
    """The samples that a summary may be of: all; those with one label or one word; or those between two summaries."""
    words = list(map(_words_in, spaced))
    common = Counter(word for own in compress(words, ~is_suspect) for word in sorted(own))
    in_suspects = {word for name in compress(spaced, is_suspect) for word in name.split()}
    named = [word for word in common if word in in_suspects][:_MOST_OF_A_KIND]
    chosen = [*named, *(word for word, _ in common.most_common(_MOST_GROUPS))]
    offered = [np.array([word in own for own in words], bool) for word in chosen]
    if labels is not None:
        offered[:0] = [np.array(labels, object) == label for label, _ in Counter(labels).most_common(_MOST_GROUPS)]
    stretches = np.cumsum(is_suspect)
    offered += [stretches == number for number, _ in groupby(stretches[~is_suspect])]
    groups = {group.tobytes(): group for group in [~is_suspect, *(one & ~is_suspect for one in offered)]}
    return [group for group in groups.values() if group.sum() > 1]


def _proven(values: np.ndarray, kinds: np.ndarray, is_sample: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Which suspects hold a statistic of their kind, to within rounding."""
    found, samples = np.zeros(len(values), bool), values[is_sample]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of gaps, and of zeros in a ratio
        spread, of_groups = _sd(samples), [values[group] for group in groups]
        for kind, suspects in zip(_KINDS, kinds, strict=True):
            studied = of_groups[:_MOST_GROUPS] if kind.statistics is _ratios else of_groups
            expected = np.array(list(kind.statistics(studied))) if suspects.any() else np.empty(0)
            for suspect in np.flatnonzero(suspects & ~found).tolist() if len(expected) else []:
                own = values[suspect]
                slack = 0.51 * _last_digit(own) + np.fmin(0.01 * np.abs(expected), 0.05 * spread)
                found[suspect] = _is_among(own, expected, slack, samples, kind.fewest_cells)
    return found


def _is_among(own: np.ndarray, expected: np.ndarray, slack: np.ndarray, samples: np.ndarray, fewest_cells: int) -> bool:
    """Whether the values are those of a row of `expected`. Zeros on both sides are no evidence, as in sparse counts."""
    tells = ~np.isnan(own) & np.isfinite(expected) & ((own != 0) | (np.abs(expected) > slack))
    fits = tells & (np.abs(own - expected) <= slack)
    for row in np.flatnonzero(fits.sum(axis=1) >= _SHARE_THAT_FITS * tells.sum(axis=1)).tolist():
        # Where a feature hardly varies, any sample equals its mean.
        is_rare = (np.abs(samples - expected[row]) <= slack[row]).mean(axis=0) <= 0.25
        if (fits[row] & is_rare).sum() >= max(fewest_cells, fits[row].sum() / 4):
            return True
    return False


def _last_digit(values: np.ndarray) -> float:
    """The unit to which the numbers were rounded, or 0."""
    known = values[~np.isnan(values)]
    return next((10.0**-digits for digits in range(7) if (np.round(known, digits) == known).all()), 0)


def _with_believed(
    proven: np.ndarray, spaced: list[str], labels: Sequence[str] | None, is_suspect: np.ndarray, oddness: np.ndarray
) -> np.ndarray:
    """Add the summaries that cannot be recomputed, such as P values, or means from before a normalisation."""
    others = [*compress(spaced, ~is_suspect), *map(_spaced, compress(labels or [], ~is_suspect))]
    shared = Counter(word for name in others for word in _words_in(name))
    of_groups = _FILLERS | {word for word, count in shared.items() if count > 1 and not word.isdecimal()}
    classes = set(compress(labels or [], ~is_suspect)) - {""}
    found, in_company = proven.copy(), np.zeros(len(spaced), bool)
    for suspect in np.flatnonzero(is_suspect).tolist():
        name = spaced[suspect]
        if not name or (labels is not None and _is_like(labels[suspect], classes)):
            continue
        is_sure, is_bare = bool(_SURE_WORD.search(name)), _other_words(name) <= of_groups
        has_two_words = len(set(_ANY_WORD.findall(name))) > 1
        found[suspect] |= is_bare and (is_sure or has_two_words)
        found[suspect] |= (is_bare or is_sure) and oddness[suspect] >= _FAR_APART
        # An SD beside a mean is no patient, if it lacks a label or names a group.
        is_no_patient = is_bare and (labels is not None or bool(_other_words(name)))
        in_company[suspect] = is_no_patient and oddness[suspect] >= _ODD
    return found | (in_company & found.any())


def _is_like(label: str, others: set[str]) -> bool:
    """Whether this is an outcome as the samples have them: one of their classes, or a number among theirs."""
    if label in others:
        return True
    try:
        numbers = [float(other) for other in others if other[-1].isdigit()]
        return min(numbers) / 2 <= float(label) <= max(numbers) * 2
    except ValueError:
        return False


def _oddness(values: np.ndarray, is_sample: np.ndarray) -> np.ndarray:
    """How far each row lies from the samples' middle in a typical feature, in units of the farthest sample."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # On this scale, a P value is far from counts and intensities, however widely they vary.
        scaled = np.arcsinh(values)
        distances = np.abs(scaled - np.nanmedian(scaled[is_sample], axis=0)) / _sd(scaled[is_sample])
        typical = np.nanmedian(np.where(np.isfinite(distances), distances, np.nan), axis=1)
        oddness = typical / np.fmax(np.nanmax(typical[is_sample]), 1)
    return np.where(np.isfinite(distances).sum(axis=1) >= _FEWEST_CELLS, oddness, 0)


def _exceeds(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether the values could be totals: in every sample, they are at least those of all but a few features."""
    return bool(((others > own).mean(axis=0) <= 0.01).all())
