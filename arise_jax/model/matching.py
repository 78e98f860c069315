"""Finding a model's features among the columns of new samples, or saying why they cannot be known."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from arise_jax.data.identity import Y_COPY, Identity, Match, identities_of, match, names_in_file, unversioned
from arise_jax.support.findings import Action, Code, Finding
from arise_jax.support.messages import InputError, counted, some

if TYPE_CHECKING:
    from arise_jax.model.panel import PanelModel


def under_model_names(
    model: "PanelModel", X: Any, needed: Sequence[str], as_given: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[Finding]]:
    """X with the model's names on the columns that hold its features, and what there is to say of them.

    It is an error if one of the `needed` features could be any of several columns. A finding may stop the work.
    The columns in `as_given` keep their names, since the user has called them so.
    """
    if not isinstance(X, pd.DataFrame):
        raise InputError("X must be a DataFrame, since features are matched by name.")
    columns, identities = list(map(str, X.columns)), identities_of(X)
    found = match(model.required_features, columns, identities, model.feature_ids or {})
    in_use = {*model.features, *model.reference_features}
    # Aligners give the reads of such a gene to its copy on X, so the one on Y adds nothing to a sample's total.
    y_copies = [name for name in model.required_features if Y_COPY in name and name not in in_use]
    empty = [name for name in y_copies if name not in found.positions]
    _require_known(found, [name for name in needed if name not in empty], columns)
    findings = [*found.notes_on_versions(), *_by_order(model, found), *_other_ids(model, found, columns, identities)]

    for feature, position in found.positions.items():
        if columns[position] not in as_given:
            columns[position] = feature
    renamed = X.set_axis(pd.Index(columns, dtype=object), axis=1)
    renamed.attrs = {}
    if empty:
        renamed = pd.concat([renamed, pd.DataFrame(np.zeros((len(X), len(empty))), X.index, empty)], axis=1)
        lack = f"The data lack the Y chromosome's copy of {counted(len(empty), 'gene')}: {some(empty, 3)}."
        findings.append(Finding(Code.ENSEMBL_VERSIONS, Action.MENDED, lack, "They count as 0 in each sample's total."))
    return renamed, findings


def _require_known(found: Match, needed: Sequence[str], columns: list[str]) -> None:
    unsure = [name for name in needed if name in found.unsure]
    if not unsure:
        return
    feature, offered = unsure[0], [columns[position] for position in found.unsure[unsure[0]]]
    if len(offered) > 1 and set(offered) == {feature}:
        problem = f"Feature {feature!r} is repeated, and the model cannot know which is its own. Keep one column."
    else:
        problem = (
            f"The model needs {feature!r}, and cannot know whether that is {'one of ' * (len(offered) > 1)}"
            f"the data's {some(offered)}: no ID says so. Give the file the column of IDs that the study's had; "
            f"or if you know which it is, name it {feature!r}."
        )
    others = f" The same goes for {some(unsure[1:])}." if unsure[1:] else ""
    raise InputError(problem + others)


def _by_order(model: "PanelModel", found: Match) -> Iterator[Finding]:
    """The order does not matter among repeats that only add to a total, or that are all references."""
    panel, references = set(model.features), set(model.reference_features)
    others = {_plain(name) for name in found.by_order if name not in references}
    features = [name for name in found.by_order if name in panel or (name in references and _plain(name) in others)]
    if not features:
        return
    problem = (
        f"The model cannot know which of the data's features are its {some(features)}: their names repeat, and the "
        "study told them apart only by their order."
    )
    if model.feature_ids is None:
        response = "As when it was saved, it takes them in order. Check that the order is that of the study's file."
        yield Finding(Code.REPEATED_NAMES, Action.DOUBTED, problem, response, features=tuple(features))
        return
    ways = (
        f"If you know which is which, write the names so in the file, as in {features[0]!r}. Otherwise add a column of "
        "IDs to both files, and run the study again. The order will do only if it is that of the study's file."
    )
    yield Finding(Code.REPEATED_NAMES, Action.STOPPED, problem, ways, features=tuple(features))


def _plain(feature: str) -> str:
    return min(names_in_file(feature), key=len)


def _other_ids(
    model: "PanelModel", found: Match, columns: list[str], identities: dict[str, Identity]
) -> Iterator[Finding]:
    """The panel's features that have another ID now. If all have, the IDs are just of another kind."""
    agrees, now = {}, {}
    for feature, ids in (model.feature_ids or {}).items():
        identity = identities.get(columns[found.positions[feature]]) if feature in found.positions else None
        if identity is not None and identity.ids:
            agrees[feature] = not set(map(unversioned, ids)).isdisjoint(map(unversioned, identity.ids))
            now[feature] = f"{feature!r} was {ids[0]!r} in the study, and is {identity.ids[0]!r} here"
    changed = [name for name in model.features if not agrees.get(name, True)]
    if changed and any(agrees.values()):
        problem = f"The IDs of {len(changed)} of the panel's features differ: {now[changed[0]]}."
        response = "They are matched by name. Check that they are the same probes or assays."
        yield Finding(Code.OTHER_IDS, Action.DOUBTED, problem, response, features=tuple(changed))
