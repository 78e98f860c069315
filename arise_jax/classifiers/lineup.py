"""The classifiers that judge a panel."""

from collections.abc import Mapping, Sequence
from typing import Any

from arise_jax.classifiers.forest import ForestClassifier
from arise_jax.classifiers.knn import KNNClassifier
from arise_jax.classifiers.svm import SVMClassifier
from arise_jax.compute.foreign import check_classifier
from arise_jax.errors import InputError

Lineup = str | Mapping[str, Any] | Sequence[Any]


def named_classifiers(lineup: Lineup) -> dict[str, Any]:
    """Resolve "batched", "sklearn", a list of classifiers or of (name, classifier) pairs, or a mapping."""
    if lineup == "batched":
        return {"knn": KNNClassifier(), "svm": SVMClassifier(), "forest": ForestClassifier()}
    if lineup == "sklearn":
        return _stock_classifiers()
    if hasattr(lineup, "fit"):
        lineup = [lineup]
    if isinstance(lineup, str) or not isinstance(lineup, Mapping | Sequence) or not lineup:
        raise InputError(f"classifiers must be 'batched', 'sklearn', or a list or dict of classifiers, not {lineup!r}.")
    named: dict[str, Any] = {}
    for item in lineup.items() if isinstance(lineup, Mapping) else lineup:
        name, classifier = item if isinstance(item, tuple) else (type(item).__name__, item)
        check_classifier(classifier, "classifiers")
        named[f"{name}_{len(named) + 1}" if name in named else name] = classifier
    return named


def _stock_classifiers() -> dict[str, Any]:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    return {
        "knn": KNeighborsClassifier(5, weights="distance"),
        "svm": SVC(gamma="auto", class_weight="balanced"),
        "forest": RandomForestClassifier(120, class_weight="balanced_subsample"),
    }
