"""Tables with several columns for each sample, such as a beta value and its P value. One is read, never both."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from arise_jax.io.cells.vocabulary import are, letters
from arise_jax.io.samples.joining import best_match
from arise_jax.io.settings import ReadSettings, compile_pattern
from arise_jax.io.tables.matrix import left_out
from arise_jax.support.findings import Note
from arise_jax.support.messages import InputError, counted, option, some

_SURE_QUALITY = r"[pq]val(ue)?s?|detection|detp|stderr|stde?v|n?beads?|narrays|c?score|snr|confidence|fwhm|length"
_SURE_AMOUNT = (
    r"avg|signal[ab]?|intensity|intensities|mvalues?|(read|raw)?counts?|(num)?reads|tpm|[fr]pkm|cpm|area|abundances?"
    r"|ratio|quantity|(max)?lfq|ibaq|top3|peptides|psms?|spectra|spectral|coverage|normali[sz]ed|scaled|npx|mfi|log2"
)
# These also occur in samples' names: SD is stable disease too, and MZ a kind of twin.
_UNSURE_QUALITY = r"calls?|sd|sem?|cv|error|flags?|status|lod|quality|rt|mz|found|background|p|fdr"
_UNSURE_AMOUNT = (
    r"beta|m|u|(un)?meth(ylated)?|rpm|height|conc(entration)?|expression|value|mean|median|raw|norm|unique|total"
    r"|corrected|c[tq]|[uμµn]m"
)
_SURE_WORD = re.compile(f"{_SURE_QUALITY}|{_SURE_AMOUNT}")
_QUALITY_WORD = re.compile(f"{_SURE_QUALITY}|{_UNSURE_QUALITY}")
_MEASURE_WORD = re.compile(f"{_SURE_QUALITY}|{_SURE_AMOUNT}|{_UNSURE_QUALITY}|{_UNSURE_AMOUNT}")
_LONE_QUALITY = re.compile(r"(detection|detectionp|detectionpval(ue)?|[pq]val(ue)?|(abs)?call)\d*")
_BOUNDARY = re.compile(r"(?<=[^\W_])[\W_]|(?<=[\W_])[^\W_]|(?<=\d)[A-Z][a-z]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])")
_MOST_TRIED, _MOST_NAMES = 30, 20_000


class Measures(NamedTuple):
    """Each of the `affixes` follows each sample's name if `trailing`, and otherwise comes before it."""

    affixes: list[str]
    trailing: bool
    n_samples: int

    def affix_of(self, name: str) -> str | None:
        """The longest that fits, since MaxLFQ Intensity also ends in Intensity."""
        fits = name.endswith if self.trailing else name.startswith
        return max(filter(fits, self.affixes), key=len, default=None)


def one_measure(
    names: Sequence[str], settings: ReadSettings, documented: Sequence[str], notes: list[Note]
) -> np.ndarray:
    """Which of the columns hold the measure to read. `documented` are the maker's measures, the best first."""
    asked = settings.measure
    # GEO's raw tables follow each sample by a column that is only called Detection Pval.
    is_score = are(_LONE_QUALITY, map(letters, names))
    scores, kept = list(compress(names, is_score)), np.ones(len(names), bool)
    if 1 < len(scores) < len(names):
        kept = ~is_score
        notes.append(f"Left out {counted(len(scores), 'column')} of quality scores, such as {scores[0]!r}.")
    measures = find_measures(list(compress(names, kept)))
    if measures is None or _are_samples(measures, names, settings):
        has_asked = np.array([letters(asked or "") in letters(name) for name in names], bool)
        if asked and not has_asked.any():
            raise InputError(f"{option('measure', asked)} is in no column's name. There are {some(names, 8)}.")
        return kept & has_asked
    chosen = _choose(measures, settings, documented)
    others = [_spoken(affix) for affix in measures.affixes if affix != chosen]
    if others:
        notes.append(
            f"Read the measure {_spoken(chosen)!r} of each sample, and left out {some(others, 10)}. "
            f"{option('measure')} chooses another."
        )
    affixes = [measures.affix_of(name) for name in names]
    plain = (name for name, affix in zip(names, affixes, strict=True) if affix is None)
    notes += left_out(plain, "column", f" without {_spoken(chosen)!r}")
    return kept & np.array([affix == chosen for affix in affixes], bool)


def _are_samples(measures: Measures, names: Sequence[str], settings: ReadSettings) -> bool:
    """The user knows best: what the sheet lists, or the pattern puts in different classes, are different samples."""
    if settings.measure:
        return False
    if settings.sheet is not None:
        listed = best_match(names, settings.sheet, settings.id).ids
        is_listed_in_full = len(measures.affixes) > 1 and any(name == one for name, one in listed.items())
        return is_listed_in_full or len({measures.affix_of(name) for name in listed}) > 1
    if settings.label_pattern:
        labels_of = defaultdict(set)
        for found in filter(None, map(compile_pattern(settings.label_pattern).search, names)):
            labels_of[measures.affix_of(found.string)].add(found.groups()[:1] or found[0])
        if labels_of.pop(None, None) and len(measures.affixes) == 1:
            return True
        labels = set().union(*labels_of.values())
        return len(labels) > 1 and all(len(own) == 1 for own in labels_of.values())
    return False


def find_measures(names: Sequence[str]) -> Measures | None:
    """The way to cut the most names into a sample and a measure. Failing that, one measure that most names share."""
    if len(names) > _MOST_NAMES:
        return None
    found = [*_candidates(names, trailing=True), *_candidates(names, trailing=False)]
    several = [one for one in found if _differ_in_measure(one)]
    if several:
        return max(several, key=lambda one: (one.n_samples * len(one.affixes), one.n_samples))
    single = [one for one in found if len(one.affixes) == 1 and one.n_samples > max(2, len(names) / 2)]
    single = [one for one in single if one.trailing and any(map(_SURE_WORD.fullmatch, _words(one.affixes[0])))]
    return max(single, key=lambda one: (one.n_samples, -len(one.affixes[0])), default=None)


def _candidates(names: Sequence[str], trailing: bool) -> list[Measures]:
    stems_of: dict[str, set[str]] = defaultdict(set)
    affixes_of: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        affixes_of[name].append("")
        for boundary in _BOUNDARY.finditer(name):
            left, right = name[: boundary.start()], name[boundary.start() :]
            stem, affix = (left, right) if trailing else (right, left)
            stems_of[affix].add(stem)
            affixes_of[stem].append(affix)
    likely = [affix for affix, stems in stems_of.items() if len(stems) > 1 and names_a_measure(affix)]
    likely.sort(key=lambda affix: -len(stems_of[affix]))
    found = []
    for affix in likely[:_MOST_TRIED]:
        stems = stems_of[affix]
        n_stems = Counter(other for stem in sorted(stems) for other in affixes_of[stem])
        # A few samples may lack a measure.
        shared = [other for other, count in n_stems.items() if count >= max(2, 0.75 * len(stems))]
        found.append(Measures(shared, trailing, len(stems)))
    return found


def names_a_measure(name: str) -> bool:
    return any(map(_MEASURE_WORD.fullmatch, _words(name)))


def _words(affix: str) -> set[str]:
    """Both DetectionPval and its two parts are words, since iBAQ and NumReads are single ones."""
    words = set()
    for spelling in (affix, _CAMEL_HUMP.sub(" ", affix)):
        joined = re.sub(r"\b([pqm](?=\Wval)|signal(?=\W[ab]\b))\W", r"\1", spelling.casefold().replace("_", " "))
        words.update(re.findall(r"[^\W_]+", joined))
    return words


def _differ_in_measure(measures: Measures) -> bool:
    """In P1_tumour_counts and P1_normal_counts, what differs is the sample."""
    words = [_words(affix) for affix in measures.affixes]
    shared = set.intersection(*words)
    own_words = [own - shared for own in words]
    if any(map(_SURE_WORD.fullmatch, set.union(*own_words))):
        return True
    are_measures = all(any(map(_MEASURE_WORD.fullmatch, own)) for own in own_words if own)
    # Alpha and beta may be cell types, but beta and M can only be measures.
    if any(map(_SURE_WORD.fullmatch, shared)):
        return are_measures and any(own_words)
    return are_measures and all(own_words) and measures.trailing


def _choose(measures: Measures, settings: ReadSettings, documented: Sequence[str]) -> str:
    asked = settings.measure
    by_letters = {letters(_spoken(affix)): affix for affix in measures.affixes}
    if asked:
        fitting = [affix for key, affix in by_letters.items() if letters(asked) in key]
        if letters(asked) in by_letters or len(fitting) == 1:
            return by_letters.get(letters(asked), fitting[0])
    else:
        for name in documented:
            fitting = [affix for key, affix in by_letters.items() if key.endswith(letters(name))]
            if len(fitting) == 1:
                return fitting[0]
        amounts = [affix for affix in measures.affixes if not any(map(_QUALITY_WORD.fullmatch, _words(affix)))]
        if len(amounts) == 1 or len(measures.affixes) == 1:
            return (amounts or measures.affixes)[0]
    example = max(measures.affixes, key=lambda affix: ("lfq" in affix.lower(), "intensity" in affix.lower()))
    if settings.guesses is not None and not asked:
        settings.guesses["measure"] = _spoken(example)
        return example
    pattern = f"*{example}" if measures.trailing else f"{example}*"
    raise InputError(
        f"The table has several measures of each sample: {some(map(_spoken, measures.affixes), 12)}. Choose one, as "
        f"with {option('measure', _spoken(example))} or {option('columns', pattern)}."
    )


def _spoken(affix: str) -> str:
    return affix.strip(" ._-:") or "plain"
