"""Telling from their names which of two classes is the controls, and which a test should find."""

import re

import numpy as np

from arise_jax.data.outcomes.classes import Classes

_CONTROL_WORDS = {
    *("control", "ctrl", "ctl", "ctr", "con", "hc", "nc", "cn", "hv", "healthy", "normal", "benign"),
    *("well", "unaffected", "placebo", "sham", "vehicle", "mock", "nat", "adjacent", "paracancerous"),
}
# These yield to the words above: of "negative control" and "no treatment", the first is the controls.
_ABSENCE_WORDS = {
    *("negative", "neg", "no", "non", "not", "none", "without", "absent", "free", "false", "reference", "baseline"),
    *("wt", "wildtype", "wild", "untreated", "uninfected", "unexposed", "inactive", "asymptomatic", "never"),
}
# The lesser of two states. These yield in turn: mild disease is a disease beside none.
_LESSER_WORDS = {
    *("latent", "ltbi", "low", "lower", "mild", "early", "good", "indolent", "stable", "remission", "lean"),
    *("live", "alive", "living", "survived", "survivor", "recovered", "primary", "localised", "localized"),
}
_DISEASE_WORDS = {
    *("case", "patient", "disease", "diseased", "affected", "sick", "ill", "infected", "positive", "pos", "yes"),
    *("cancer", "tumor", "tumour", "carcinoma", "adenocarcinoma", "malignant", "lesion", "sepsis", "septic"),
    *("gc", "crc", "hcc", "ad", "mutant", "mut", "ko", "knockout", "treated", "exposed", "present", "true"),
}
_GREATER_WORDS = {
    *("active", "high", "higher", "severe", "critical", "late", "advanced", "poor", "bad", "aggressive", "obese"),
    *("die", "died", "dead", "death", "deceased", "fatal", "metastasis", "metastatic", "relapse", "relapsed"),
    *("recurrence", "recurrent", "progression", "progressive", "progressor"),
}
_NEGATIONS = {"no", "non", "not"}
# How like controls each kind of word makes a name.
_CONTROL, _ABSENCE, _LESSER = 4, 3, 2
_YES_AND_NO = ([0, 1], [-1, 1], ["0", "1"], ["-1", "1"], ["N", "Y"], ["n", "y"])


def default_positive(classes: np.ndarray) -> int:
    """The position of the class whose name is less like that of controls; of equals, the second."""
    first, second = map(_likeness_to_controls, classes.tolist())
    return 0 if second > first else 1


def names_tell_positive(classes: np.ndarray) -> bool:
    """Whether `default_positive` is more than a convention, as it is for 0 and 1, or for tumour and normal."""
    labels = classes.tolist()
    return len(labels) == 2 and (labels in _YES_AND_NO or len(set(map(_likeness_to_controls, labels))) == 2)


def control_class(labels: Classes) -> int | None:
    """Of two classes the one that is not positive; and of more, the only one that is named like controls."""
    if labels.positive is not None:
        return 1 - labels.positive if labels.positive_is_known else None
    likenesses = np.array([_likeness_to_controls(label) for label in labels.classes.tolist()])
    likeliest = np.flatnonzero(likenesses == likenesses.max())
    return int(likeliest[0]) if len(likeliest) == 1 and likenesses.max() >= _ABSENCE else None


def _likeness_to_controls(label: object) -> int:
    if not isinstance(label, str):
        return 0
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()
    # "Nonresponder" is two words, and triple-negative breast cancer is a disease.
    spaced = re.sub(r"\bnon(?=[a-z]{3})", "non ", re.sub(r"triple.?neg[a-z]*", "", spaced))
    spaced = re.sub(r"[-\u2212]$", " negative", re.sub(r"\+$", " positive", spaced))
    words = [_singular(word) for word in re.findall(r"[a-z]+", spaced)]
    is_negated = bool(_NEGATIONS & set(words))
    places = [place for place, word in enumerate(words) if word in _CONTROL_WORDS]
    if places and places[0] > 0 and words[places[0] - 1] in _NEGATIONS:
        return -_CONTROL
    # A non-survivor has died, but a non-responder lacks something.
    if is_negated and _LESSER_WORDS & set(words):
        return -_LESSER
    if places:
        return _CONTROL + bool(_ABSENCE_WORDS & set(words))
    if _ABSENCE_WORDS & set(words):
        return _ABSENCE
    grade = bool(_LESSER_WORDS & set(words)) - bool(_GREATER_WORDS & set(words))
    return _LESSER * grade - bool(_DISEASE_WORDS & set(words))


def _singular(word: str) -> str:
    known = _CONTROL_WORDS | _LESSER_WORDS | _DISEASE_WORDS | _GREATER_WORDS
    return word[:-1] if word.endswith("s") and len(word) > 2 and word[:-1] in known else word
