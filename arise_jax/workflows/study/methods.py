"""The procedures that a study runs: the user's choice, and those that it is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.base import clone

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcomes.classes import Classes
from arise_jax.data.preparation.selection import for_selection, for_selection_within_sites
from arise_jax.data.splits import OuterFold
from arise_jax.ensemble.apdhe import APDHEClassifier
from arise_jax.evaluation.baselines import AllFeatures, ElasticNetLearner, LassoOrder, RandomPanels
from arise_jax.evaluation.entrants import Selector
from arise_jax.evaluation.procedure import AutomaticSize, Preparation, Procedure, training_sets
from arise_jax.kernels.ties import TOLERANCE
from arise_jax.learners.base import BriefLearner, Learner
from arise_jax.learners.discriminant import DiscriminantLearner
from arise_jax.learners.ensemble import EnsembleLearner
from arise_jax.learners.logistic import LogisticLearner
from arise_jax.learners.score import ScoreLearner
from arise_jax.learners.within_sites import SiteLearner
from arise_jax.selection import AUTO
from arise_jax.selection.arise import ARISESelector, can_race
from arise_jax.selection.base import PathSelector
from arise_jax.selection.constraints import Constraints, resolve_constraints
from arise_jax.selection.correlation import CorrelationPathSelector
from arise_jax.selection.filters import FilterSelector
from arise_jax.selection.judges import Judge, LogisticJudge, ScoreJudge
from arise_jax.selection.methods import line_of, make_selector, shortened
from arise_jax.selection.pair_error import PairErrorSelector
from arise_jax.support.catalogue import Description
from arise_jax.support.cautions import caution, collecting
from arise_jax.support.errors import InputError, option
from arise_jax.support.parameters import check_count

_CURVE_SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 25, 35)
_Searching: TypeAlias = PairErrorSelector | CorrelationPathSelector


@dataclass(frozen=True)
class Methods:
    procedures: dict[str, Procedure]
    """By their names in the tables, and in their order there."""
    chosen: str
    """The name of the one that the user asked for."""
    selector: PathSelector
    constraints: Constraints

    learner_name: str
    alone: Procedure
    """The chosen procedure without its curve of accuracy by size, for the final model."""
    for_calls: Procedure
    """One that makes the same calls with the least work, for the shuffles and the learning curve."""
    of_blocks: dict[str, Procedure]
    """The chosen one on each block alone, and on all but each, by the names that `only` gives."""

    @property
    def specificity(self) -> float | None:
        return self.alone.specificity

    @property
    def selector_title(self) -> str:
        return line_of(self.selector).title

    @property
    def selector_description(self) -> Description:
        """Its words end the sentence "A panel of 10 was chosen by …", and are plain text."""
        line = line_of(self.selector)
        return Description(f"the method “{line.title}”", line.papers)

    @property
    def is_our_own(self) -> bool:
        """Whether the selector has had no peer review."""
        return line_of(self.selector).is_our_own

    @property
    def selects_within_sites(self) -> bool:
        return self.trains_within_sites

    @property
    def trains_within_sites(self) -> bool:
        """Whether the model can standardise a new site, and so the result has `site_use`."""
        return isinstance(self.alone.learner, SiteLearner)

    @property
    def identity(self) -> object:
        """The selector, for a fingerprint. Each job seeds it, whatever its own seed."""
        return clone(self.selector).set_params(random_state=None)

    @property
    def is_brief(self) -> bool:
        """Whether a fit takes moments. Its shuffles then run many to a batch, and on the first repeat alone."""
        return isinstance(self.alone.learner, BriefLearner) and not isinstance(self.selector, ARISESelector)

    @property
    def searches_per_rerun(self) -> int | None:
        """How many training sets `for_calls` selects on, if it is brief: its own, and perhaps three inner ones."""
        if not self.is_brief:
            return None
        has_inner = self.for_calls.specificity is not None or isinstance(self.for_calls.size, AutomaticSize)
        return 4 if has_inner else 1


class _Kit(NamedTuple):
    """What a study runs by default and compares with, for one family of outcomes."""

    learner: Learner
    judge: Judge
    peers: tuple[PathSelector, ...]


def _kit(cohort: Cohort) -> _Kit:
    if isinstance(cohort.outcome, Classes):
        return _Kit(LogisticLearner(), LogisticJudge(), (ARISESelector(), PairErrorSelector(), FilterSelector("snr")))
    return _Kit(ScoreLearner(), ScoreJudge(), ())


def chosen_selector(selector: PathSelector | str | None, n_features: int | str | None, cohort: Cohort) -> PathSelector:
    if selector is None or isinstance(selector, str):
        selector = make_selector(selector, for_classes=isinstance(cohort.outcome, Classes))
    if not isinstance(selector, ARISESelector | PairErrorSelector | FilterSelector | CorrelationPathSelector):
        raise InputError(
            "selector must be 'auto', an ARISESelector, a PairErrorSelector, a FilterSelector or a "
            f"CorrelationPathSelector, not {selector!r}."
        )
    # Each raises the message that says what the selector needs.
    _ = cohort.graded if isinstance(selector, CorrelationPathSelector) else cohort.labels
    return selector if n_features is None else clone(selector).set_params(n_features=n_features)


def usual_classifier(method: object, for_classes: bool) -> str | None:
    if not for_classes:
        return None
    return "discriminant" if isinstance(method, str) and method.lower() == AUTO else "logistic"


def study_methods(
    cohort: Cohort,
    folds: Sequence[OuterFold],
    selector: PathSelector,
    classifier: str | APDHEClassifier | None,
    compare: bool,
    specificity: float | None,
) -> Methods:
    kit = _kit(cohort)
    learner_name, learner = _learner(classifier, cohort)
    is_automatic = selector.n_features == "auto"
    asked = selector.max_features if is_automatic else selector.n_features
    check_count("n_features, unless it is 'auto',", asked)
    check_count("path_length", selector.path_length)
    largest = int(asked)
    constraints = resolve_constraints(selector.include, selector.exclude, cohort.features.to_numpy, largest)
    _require_affordable(cohort, constraints)

    name = _name(selector)
    selector = _within_reach(selector, cohort, folds, {learner, kit.learner})
    selectors: dict[str, Selector] = {name: selector}
    if compare:
        for other in kit.peers:
            if _name(other) != name:
                other.set_params(include=selector.include, exclude=selector.exclude)
                selectors[_name(other)] = _within_reach(other, cohort, folds, {kit.learner})
        selectors["Random panels"] = RandomPanels(constraints)
    length = largest if is_automatic else max(selector.path_length, largest)
    if cohort.assay.prices is not None:
        # A longer path would spread the budget over features that the panel then lacks.
        length = largest
        selectors = {key: _for_size(one, largest, cohort) for key, one in selectors.items()}

    # All get the size of the user's choice.
    size = AutomaticSize(selectors[name], kit.judge, len(constraints.included), largest) if is_automatic else largest
    longest = min(length, cohort.n_features - len(constraints.excluded))
    budgets = sorted({min(budget, longest) for budget in (*_CURVE_SIZES, largest)})
    procedures = {
        key: Procedure(for_selection, one, length, kit.learner, size, kit.judge, budgets)
        for key, one in selectors.items()
    }
    if compare:
        procedures["Lasso"] = Procedure(for_selection, LassoOrder(constraints), 0, kit.learner, size)
        everything = AllFeatures(constraints)
        procedures["Elastic net, all features"] = Procedure(
            for_selection, everything, 0, ElasticNetLearner(), cohort.n_features
        )

    chosen = name
    own = Procedure(for_selection, selectors[name], min(length, selector.path_length), learner, size)
    if cohort.sites is not None and isinstance(selector, _Searching) and isinstance(learner, BriefLearner):
        chosen, own = f"{name} within sites", _within_sites(own, learner)
    elif learner != kit.learner:
        chosen = f"{name} with {learner_name}"
    procedures = {chosen: own, **procedures}
    procedures = {key: replace(one, specificity=specificity) for key, one in procedures.items()}
    procedures[chosen] = replace(procedures[chosen], uses_clinical=not cohort.clinical.empty)
    alone = replace(procedures[chosen], judge=None, budgets=())
    return Methods(
        procedures,
        chosen,
        selector,
        constraints,
        learner_name,
        alone,
        _for_calls(alone, cohort),
        _of_blocks(alone, cohort),
    )


def only(blocks: Sequence[str]) -> str:
    return f"Only {list(blocks)}"


def _of_blocks(procedure: Procedure, cohort: Cohort) -> dict[str, Procedure]:
    blocks, procedures = cohort.assay.blocks, {}
    assert procedure.preparation is not None
    for block in blocks:
        for kept in ([block], [one for one in blocks if one != block]):
            dropped = np.concatenate([columns for name, columns in blocks.items() if name not in kept])
            preparation = partial(_without, procedure.preparation, dropped)
            procedures[only(kept)] = replace(procedure, preparation=preparation, uses_clinical=False)
    return procedures


def _without(preparation: Preparation, columns: np.ndarray, cohort: Cohort, train: np.ndarray) -> Cohort:
    prepared = preparation(cohort, train)
    values = prepared.X.copy()
    values[:, columns] = 0
    return replace(prepared, X=values)


def _within_sites(procedure: Procedure, learner: BriefLearner) -> Procedure:
    size = (
        replace(procedure.size, judges_prepared=True) if isinstance(procedure.size, AutomaticSize) else procedure.size
    )
    return replace(procedure, preparation=for_selection_within_sites, learner=SiteLearner(learner), size=size)


def _require_affordable(cohort: Cohort, constraints: Constraints) -> None:
    prices = cohort.assay.prices
    named = [one.named for one in cohort.assay.normalisings if one.named is not None]
    if prices is None:
        return
    needed = prices.total(np.unique(np.concatenate([constraints.included, *named])))
    if needed > prices.budget + TOLERANCE:
        raise InputError(
            f"{option('budget')} is {prices.budget:g}, but the features that must be measured cost {needed:g}."
        )


def _for_size(selector: Selector, size: int, cohort: Cohort) -> Selector:
    return shortened(selector, size, cohort.outcome.n_effects) if isinstance(selector, _Searching) else selector


def _for_calls(procedure: Procedure, cohort: Cohort) -> Procedure:
    procedure = replace(procedure, uses_clinical=False)
    if procedure.specificity is None and procedure.learner is not None:
        procedure = replace(procedure, learner=procedure.learner.for_calls_only())
    if isinstance(procedure.selector, _Searching) and isinstance(procedure.size, int):
        selector = _for_size(procedure.selector, procedure.size, cohort)
        return replace(procedure, selector=selector, path_length=procedure.size)
    return procedure


def _learner(classifier: object, cohort: Cohort) -> tuple[str, Learner]:
    """With its name in the tables."""
    if not isinstance(cohort.outcome, Classes):
        if classifier is not None:
            raise InputError(
                f"{option('classifier')} needs classes, but the outcome is {cohort.outcome.kind}. Leave it out."
            )
        return "the score", ScoreLearner()
    if isinstance(classifier, APDHEClassifier):
        return "APDHE", EnsembleLearner.of(classifier)
    if classifier == "apdhe":
        return "APDHE", EnsembleLearner.of(APDHEClassifier())
    if classifier == "discriminant":
        return "the discriminant", DiscriminantLearner()
    if classifier == "logistic":
        return "logistic", LogisticLearner()
    raise InputError(
        f"{option('classifier')} must be 'logistic', 'discriminant', 'apdhe' or an APDHEClassifier, not {classifier!r}."
    )


def _name(selector: PathSelector) -> str:
    if isinstance(selector, FilterSelector):
        return f"{selector.method} filter".replace("snr", "SNR")
    if isinstance(selector, CorrelationPathSelector):
        return "Correlation path"
    return "ARISE" if isinstance(selector, ARISESelector) else "Pair error"


def _within_reach(
    selector: PathSelector, cohort: Cohort, folds: Sequence[OuterFold], learners: set[Learner]
) -> PathSelector:
    """ARISE's race adds another level of folds, which a small class cannot fill."""
    if not isinstance(selector, ARISESelector) or selector.profile != "race":
        return selector
    # The jobs will give the same cautions, of the folds that they really use.
    with collecting([]):
        parts = (part for fold in folds for one in learners for part in one.parts(cohort, fold.split.train, fold.seed))
        if can_race(selector, cohort, [rows for part in parts for rows in training_sets(part)]):
            return selector
    caution("A class is too small for ARISE's race inside the folds, so ARISE uses the balanced profile.")
    return clone(selector).set_params(profile="balanced")
