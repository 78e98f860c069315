"""Telling from their names which of two classes is the controls."""

import re

import numpy as np

from arise_jax.data.classes import Classes

_CONTROL_WORDS = {
    *("control", "ctrl", "ctl", "ctr", "hc", "nc", "healthy", "normal", "benign", "well", "unaffected"),
    *("placebo", "sham", "vehicle", "mock"),
}
# These yield to the words above: of "negative control" and "no treatment", the first is the controls.
_ABSENCE_WORDS = {
    *("negative", "neg", "no", "non", "not", "none", "without", "absent", "free", "false", "reference", "baseline"),
    *("wt", "wildtype", "wild", "untreated", "uninfected", "unexposed"),
}
_NEGATIONS = {"no", "non", "not"}


def default_positive(classes: np.ndarray) -> int:
    """The position of the class whose name is less like that of controls; of equals, the second."""
    first, second = map(_likeness_to_controls, classes.tolist())
    return 0 if second > first else 1


def control_class(labels: Classes) -> int | None:
    """Of two classes the one that is not positive; and of more, the only one that is named like controls."""
    if labels.positive is not None:
        return 1 - labels.positive
    likenesses = np.array([_likeness_to_controls(label) for label in labels.classes.tolist()])
    likeliest = np.flatnonzero(likenesses == likenesses.max())
    return int(likeliest[0]) if len(likeliest) == 1 and likenesses.max() > 0 else None


def _likeness_to_controls(label: object) -> int:
    if not isinstance(label, str):
        return 0
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()
    # "Nonresponder" is two words, and triple-negative breast cancer is a disease.
    spaced = re.sub(r"\bnon(?=[a-z]{3})", "non ", re.sub(r"triple.?neg[a-z]*", "", spaced))
    words = re.findall(r"[a-z]+", spaced)
    places = [place for place, word in enumerate(words) if {word, word.removesuffix("s")} & _CONTROL_WORDS]
    if places and places[0] > 0 and words[places[0] - 1] in _NEGATIONS:
        return -1
    return 2 * bool(places) + any(word in _ABSENCE_WORDS for word in words)
