"""From the content of a file of formats 1 and 2 to today's. No other module knows how those were laid out.

They share one layout, to which each added fields. Format 1 kept all of an ensemble's members as scikit-learn's
objects, and format 2 had look-ups among the training values where there now are lines through knots.
"""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, TypeAlias

import numpy as np

from arise_jax.classifiers.linear import FittedDiscriminant, LinearOnView
from arise_jax.data.preparation.adjustment import Adjustment, RankAdjustment, counts_among
from arise_jax.data.preparation.extremes import Limits
from arise_jax.data.values import finite_medians, mean_of_known, robust_views, usable_spread
from arise_jax.io.models.estimators import Archive
from arise_jax.model.classes import ClassPredictor, Logistic
from arise_jax.model.familiarity import Familiarity, LogarithmTest
from arise_jax.model.members import TrainingSet, to_plain
from arise_jax.model.panel import PanelModel
from arise_jax.support.schema import Matrix, Stored, Vector, content_of, read

Content: TypeAlias = dict[str, Any]


EARLIER_FORMS = FittedDiscriminant, Logistic, LinearOnView
"""Linear models were saved as they were fitted. A scorecard's rounding would change their predictions."""


def has_earlier_layout(content: Content) -> bool:
    """So have the first files of format 3, which came before the scorecard."""
    return content["format_version"] < 3 or "preprocessing" in content


def earlier_skops(content: Content, file: Path) -> Content | None:
    """The name and checksum of the one side file that an ensemble of format 1 or 2 could have."""
    sha256 = content.get("classifier", {}).get("skops_sha256")
    return None if sha256 is None else {"name": file.with_suffix(".skops").name, "sha256": sha256}


def migrated(old: Content, archive: Archive | None) -> tuple[Content, list[str]]:
    """Today's content, and the names of those estimators in the archive that it still needs."""
    if old["format_version"] == 2:
        old = with_lines(old)
    archived = {} if archive is None else _archived_members(archive, old)
    steps, sites = old["preprocessing"], None
    if old.get("site_rule") is not None:
        if old["standardised"]["features"] != old["features"]:
            raise ValueError("its model for a standardised site is of another panel")
        sites = {"predictor": _predictor(old["standardised"], archived), "rule": _site_rule(old["site_rule"])}
    content = {
        **_picked(old, "features", "required_features"),
        **_picked(steps, "transform", "zeros_missing"),
        "steps": steps.get("steps", []),
        "batch_name": steps["batch"],
        "reference_features": [name for one in steps.get("normalisers", []) for name in one["reference"]],
        "scaling": _scaling(steps, mends=sites is None),
        "predictor": _predictor(old, archived),
        "sites": sites,
        "familiarity": _familiarity(old.get("familiarity")),
        "from_format_2": old["format_version"] == 2 or old.get("from_format_2", False),
    }
    return content_of(content), [name for name, member in archived.items() if "estimator" in member]


def with_guards(model: PanelModel) -> PanelModel:
    """The model, with what its format did not record of the training values inferred from the rest."""
    familiarity = model.familiarity or _inferred_familiarity(model)
    steps, middles = model.whole_transform.steps_for(len(model.required_features)), familiarity.scale.landmarks[1]
    tests = familiarity.logarithm_tests or [
        LogarithmTest.usual(step.name, middles[np.isin(model.panel_columns, step.columns)]) for step in steps
    ]
    return replace(model, familiarity=replace(familiarity, logarithm_tests=tests))


def _inferred_familiarity(model: PanelModel) -> Familiarity:
    """A feature is taken to be highest in the class whose odds it raises most."""
    predictor, adjustment, standardising = model.predictor, model.scaling.adjustment, model.scaling.standardising
    if not isinstance(predictor, ClassPredictor) or isinstance(adjustment, Adjustment) or standardising is None:
        raise ValueError("it lacks 'familiarity', which such a model has always had")
    means, spreads = standardising.means, standardising.scales
    if isinstance(adjustment, RankAdjustment):
        means = np.nan_to_num(mean_of_known(adjustment.ascending, axis=0))
        variances = mean_of_known((adjustment.ascending - means) ** 2, axis=0)
        spreads = usable_spread(np.nan_to_num(np.sqrt(variances)), means)
    raised, lowered = (predictor.forecast(sign * np.eye(len(means))).predictions for sign in (1, -1))
    change = np.log(np.maximum(raised, np.finfo(float).tiny)) - np.log(np.maximum(lowered, np.finfo(float).tiny))
    contrasts = np.column_stack([change.argmax(axis=1), change.argmin(axis=1)])
    return Familiarity.of_normal(means, spreads, predictor.prior.min(), contrasts)


def _picked(old: Content, *names: str) -> Content:
    return {name: old[name] for name in names}


def _scaling(steps: Content, *, mends: bool) -> Content:
    terms, limits = steps["adjustment_terms"], steps.get("limits")
    curves, ranks = steps.get("adjustment_by_curves"), steps.get("adjustment_by_ranks")
    if curves is not None:
        knots = {"values": curves["knots"], "lower": curves["lower_scores"], "upper": curves["upper_scores"]}
        regression = _picked(curves, "coefficients", "spreads", "widenings")
        adjustment, usual = curves | {"kind": "curves", "knots": knots, "regression": regression}, curves["usual"]
    elif ranks is not None:
        adjustment = ranks | {"kind": "ranks", "known": ranks["ascending"]}
        usual = Limits.of(read(RankAdjustment, adjustment | {"terms": terms}).ascending)
    else:
        coefficients = steps["adjustment_coefficients"]
        adjustment = {"kind": "linear" if terms or coefficients != [] else "none", "coefficients": coefficients}
        usual = limits or Limits.of_normal(read(Vector, steps["means"]), read(Vector, steps["scales"]))
    mending = {"medians": steps["medians"], "limits": limits} if mends else None
    return {
        "normalisers": [_normaliser(one) for one in steps.get("normalisers", [])],
        "usual": usual,
        "adjustment": adjustment | {"terms": terms},
        "standardising": {"mending": mending, **_picked(steps, "means", "scales")},
    }


def _normaliser(old: Content) -> Content:
    """A loaded model finds its reference features by name, so only their number matters here."""
    normaliser = _picked(old, "kind", "levels") | {"reference": np.arange(len(old["reference"]))}
    return {"normaliser": normaliser, "applies": old["applies"]}


def _predictor(old: Content, archived: Content) -> Content:
    """Its fields stood at the top of the file."""
    if "score" in old:
        return old | {"kind": "score", "score": old["score"] | {"kind": "score"}}
    classifier = old["classifier"] | {"curves": old["classifier"].get("calibration")}
    if classifier["kind"] == "apdhe":
        members = classifier.get("members", {}) | archived
        # In the order of the curves, which is that of the ensemble.
        classifier["estimators"] = {name: members[name] for name in classifier["curves"] if name in members} | members
    return old | {"kind": "classifier", "classifier": classifier, "knows_aim": False}


def _site_rule(old: Content) -> Content:
    """Format 2 kept all training values in order, and each becomes a knot."""
    if "known" not in old:
        return old
    known = read(Matrix, old["known"])
    return old | {"pooled": {"knots": known.T, "heights": robust_views(known).T, "medians": finite_medians(known)}}


def _familiarity(old: Content | None) -> Content | None:
    """The landmarks of format 2 were the lowest value, the median and the highest, with the zeros among them."""
    if old is None or "landmarks" not in old:
        return old
    has_zeros = [lowest == 0 for lowest in old["landmarks"][0]]
    return old | {"scale": {"landmarks": old["landmarks"], "has_zeros": has_zeros}}


class _LookUp(Stored):
    """A value's view was its rank × `rank_weights` + (its clipped value − `centres`) × `value_weights`."""

    known: Annotated[Matrix, "samples features"]
    lowest: Annotated[Vector, "features"]
    highest: Annotated[Vector, "features"]
    centres: Annotated[Vector, "features"]
    rank_weights: Annotated[Vector, "features"]
    value_weights: Annotated[Vector, "features"]

    def as_lines(self) -> dict[str, np.ndarray]:
        """The rank jumps at each known value. With knots there and at the floats on either side, no value differs."""
        self.require_axes()
        known = np.sort(self.known, axis=0)
        with np.errstate(under="ignore"):  # the neighbours of 0
            knots = np.sort(np.vstack([np.nextafter(known, -np.inf), known, np.nextafter(known, np.inf)]), axis=0)
        n_below, n_up_to = counts_among(known, knots)
        ranks = n_below + n_up_to - len(known)
        clipped = knots.clip(self.lowest, self.highest)
        heights = ranks * self.rank_weights + (clipped - self.centres) * self.value_weights
        return {"knots": knots.T, "heights": heights.T}


def with_lines(content: Any) -> Any:
    """The content of a format 2 file, with each look-up among the training values as lines through many knots."""
    if not isinstance(content, dict):
        return content
    if "rank_weights" in content:
        return content | read(_LookUp, content_of(content)).as_lines()
    return {name: with_lines(part) for name, part in content.items()}


def _archived_members(archive: Archive, old: Content) -> Content:
    """The content of each. Those of format 1 become plain arrays if they can, as all of the default pool do."""
    members = {}
    for name, node in archive.members.items():
        members[name] = {"kind": "skops", "estimator": name, "classes": old["classes"]}
        state = archive.value(node) if old["format_version"] == 1 else None
        if isinstance(state, SimpleNamespace):
            _add_public_attributes(state)
            # Of scikit-learn's estimators, only the neighbours kept their training set.
            training = TrainingSet(getattr(state, "_fit_X", np.zeros(0)), getattr(state, "_y", np.zeros(0)))
            plain = to_plain(node["__module__"], node["__class__"], state, training)
            if plain is not None:
                members[name] = content_of(plain)
    return members


def _add_public_attributes(state: object) -> None:
    """scikit-learn 1.9 and 1.10 store under private names what their classes offer under public ones."""
    if isinstance(state, list):
        for item in state:
            _add_public_attributes(item)
    if not isinstance(state, SimpleNamespace):
        return
    _add_public_attributes(getattr(state, "estimators_", None))
    if hasattr(state, "_n_support"):
        state.n_support_, state.gamma = state._n_support, state._gamma
    if hasattr(state, "tree_"):
        tree, nodes = state.tree_, state.tree_.nodes
        tree.children_left, tree.children_right = nodes["left_child"], nodes["right_child"]
        tree.feature, tree.threshold, tree.value = nodes["feature"], nodes["threshold"], tree.values
