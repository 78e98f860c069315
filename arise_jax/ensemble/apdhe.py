"""The APDHE-Pareto classifier."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arise_jax.compute.parameters import RandomState, draw_seed, random_generator
from arise_jax.data.dataset import Dataset
from arise_jax.data.inputs import check_feature_names, check_groups, require_labels
from arise_jax.data.splits import Split
from arise_jax.ensemble.calibration import CALIBRATIONS
from arise_jax.ensemble.choice import EnsembleChoice, check_sizes, check_thresholds, choose_ensemble
from arise_jax.ensemble.folds import inner_splits, outer_splits
from arise_jax.ensemble.member import Member, Recipe
from arise_jax.ensemble.pool import Candidate, Candidates, resolve_candidates
from arise_jax.ensemble.predictions import Task, auc
from arise_jax.ensemble.preparation import Table
from arise_jax.ensemble.ranking import check_diversity_rules, check_stability_rule
from arise_jax.ensemble.training import Part, Trainer
from arise_jax.errors import InputError

_CHOICE_PARAMETERS = (
    *("positive_class", "min_members", "max_members", "thresholds", "divide_by_prior"),
    *("undefined_q", "q_weight", "q_transform", "stability_ddof"),
)


class APDHEClassifier(ClassifierMixin, BaseEstimator):
    """The mean of two to six calibrated classifiers, chosen by APDHE-Pareto (Biomedicines 2026, 14(10):2139).

    Every candidate is tuned and calibrated inside folds. Its out-of-fold probabilities rank it by Pareto layer,
    diversity and stability; the best prefix of the ranking is the ensemble, and Youden's J fixes its threshold. The
    paper's algorithm is for two classes and leaves the pool and several details open: those are our choices.

    Parameters
    ----------
    candidates : a dict from names to classifiers, pipelines or (classifier, grid) pairs; or a list of them, or of
        (name, classifier, grid). By default `default_candidates()`.
    selector : a feature selector, refitted on every training part. Do not put it before this classifier in a
        Pipeline: the out-of-fold probabilities, calibration and threshold would then be too good, even on noise.
    random_state : the seed of the folds, and of the candidates and selector whose own is None.
    positive_class : with two classes; by default the later in sorted order.
    cv : the number of folds, lowered for a small class; or a splitter or list that holds out each sample once.
    inner_cv : the number of folds for tuning and calibration inside each training part, lowered likewise.
    tuning_metric : a function of (is the class, score) to maximise instead of the AUC, such as average precision.
    calibration : "sigmoid"; "rising_sigmoid", which never inverts a candidate; or "isotonic".
    preprocess : whether candidates get encoded, imputed and scaled columns. With "auto", all but Pipelines do.
    min_members, max_members, thresholds, divide_by_prior, undefined_q, q_weight, q_transform, stability_ddof :
        as for `choose_ensemble`.
    refit_all : whether to refit every candidate, not only the members, for `predict_candidates`.
    n_jobs : the number of worker processes, as in scikit-learn. It changes no result.
    verbose : whether to show progress bars on standard error.

    Attributes
    ----------
    choice_ : the `EnsembleChoice`. Its parts are also here as `members_`, `threshold_`, `ranking_`, `diversity_`,
        `sizes_`, `best_single_`, `comparison_` and `oof_probabilities_`.
    candidate_probabilities_, folds_ : each candidate's out-of-fold probabilities, and each sample's fold.
    failures_ : the reason for each candidate that was left out.
    estimators_, best_params_, calibrations_ : each refitted candidate, the setting chosen from its grid, and its
        calibration curves.
    selector_ : the selector fitted on all samples, or None.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> X = pd.DataFrame({"age": [*range(20, 32), *range(60, 72)], "sex": ["f", "m", None] * 8})
    >>> model = APDHEClassifier({"bayes": GaussianNB(), "svm": (SVC(), {"C": [1, 10]})})
    >>> model.fit(X, ["well"] * 12 + ["ill"] * 12).predict(X.iloc[[0, -1]]).tolist()
    ['well', 'ill']
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        candidates: Candidates | None = None,
        selector: Any = None,
        random_state: RandomState = 0,
        *,
        positive_class: Any = None,
        cv: Any = 5,
        inner_cv: int = 3,
        tuning_metric: Callable[[np.ndarray, np.ndarray], float] | None = None,
        calibration: str = "sigmoid",
        preprocess: bool | str = "auto",
        min_members: int = 2,
        max_members: int = 6,
        thresholds: Sequence[float] | None = None,
        divide_by_prior: bool = True,
        undefined_q: float = 0.0,
        q_weight: float = 0.5,
        q_transform: Callable[[np.ndarray], np.ndarray] | None = None,
        stability_ddof: int = 1,
        refit_all: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.candidates = candidates
        self.selector = selector
        self.random_state = random_state
        self.positive_class = positive_class
        self.cv = cv
        self.inner_cv = inner_cv
        self.tuning_metric = tuning_metric
        self.calibration = calibration
        self.preprocess = preprocess
        self.min_members = min_members
        self.max_members = max_members
        self.thresholds = thresholds
        self.divide_by_prior = divide_by_prior
        self.undefined_q = undefined_q
        self.q_weight = q_weight
        self.q_transform = q_transform
        self.stability_ddof = stability_ddof
        self.refit_all = refit_all
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose and train the ensemble.

        Parameters
        ----------
        X : samples × features. NaN and infinity are missing; a DataFrame may have text and categorical columns.
        y : one class label per sample.
        groups : one label per sample, such as the patient. No split at any level parts a group.
        """
        self.__dict__.pop("choice_", None)
        pool = self._checked_pool()
        require_labels(self, y)
        check_feature_names(self, X, reset=True)
        table, task = Table.of(X), Task.of(y, X, self.positive_class)
        data = Dataset(table.numbers, task.y, task.classes, check_groups(groups, X, y))

        rng, everything = random_generator(self.random_state), np.arange(data.n_samples)
        splits = [*outer_splits(data, self.cv, rng), Split(everything, everything[:0])]
        parts = [Part(split, inner_splits(data, split.train, self.inner_cv, rng), draw_seed(rng)) for split in splits]
        recipe = Recipe(task, self.tuning_metric or auc, self.calibration)
        trainer = Trainer(table, data, recipe, self.selector, self.n_jobs, self.verbose)
        choice = self._train(trainer, pool, parts)
        for message, category in trainer.notes:
            warnings.warn(message, category, stacklevel=2)

        if isinstance(X, pd.DataFrame):
            choice = replace(choice, probabilities=choice.probabilities.set_axis(X.index))
        self.classes_, self.failures_, self._task = task.classes, trainer.failures, task
        self._prior = task.prior if self.divide_by_prior else 1
        self.members_, self.threshold_, self.oof_probabilities_ = choice.members, choice.threshold, choice.probabilities
        self.ranking_, self.diversity_, self.sizes_ = choice.ranking, choice.diversity, choice.sizes
        self.best_single_, self.comparison_, self.selector_ = (
            choice.best_single,
            choice.comparison,
            self._preparation.selector,
        )
        self.estimators_ = {name: member.estimator for name, member in self._refitted.items()}
        self.calibrations_ = {name: member.curves for name, member in self._refitted.items()}
        self.best_params_ = {name: member.setting for name, member in self._refitted.items()}
        self.choice_ = choice
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the members' calibrated probabilities, with a column for each of `classes_`."""
        check_is_fitted(self)
        return np.mean(list(self._probabilities(X, self.members_).values()), axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """Positive from `threshold_` upwards. Beyond two classes, the highest probability over the class's prior."""
        probabilities = self.predict_proba(X)
        return self.classes_[self._task.calls(probabilities, self.threshold_, self._prior)]

    def predict_candidates(self, X: Any) -> dict[str, np.ndarray]:
        """The calibrated probabilities of each member, or with `refit_all` of each candidate."""
        check_is_fitted(self)
        return self._probabilities(X, list(self._refitted))

    def _probabilities(self, X: Any, names: list[str]) -> dict[str, np.ndarray]:
        check_feature_names(self, X, reset=False)
        views = self._preparation.views(Table.of(X, self._preparation.is_text))
        return {name: self._refitted[name].predict_proba(views, self.classes_) for name in names}

    def _train(self, trainer: Trainer, pool: Mapping[str, Candidate], parts: list[Part]) -> EnsembleChoice:
        *folds, whole = trainer.prepare(parts)
        tests = [part.split.test for part in parts[:-1]]
        by_sample = np.argsort(np.concatenate(tests))
        self.folds_ = np.repeat(np.arange(len(tests)), [len(test) for test in tests])[by_sample]
        held_out = {name: np.vstack(by_fold)[by_sample] for name, by_fold in trainer.fit("Folds", pool, folds).items()}
        labels, rules = trainer.data.classes[trainer.data.y], {name: getattr(self, name) for name in _CHOICE_PARAMETERS}

        self._preparation, self._refitted = whole.preparation, dict[str, Member]()
        # A member may yet fail on the whole training set, and the choice is then made again without it.
        while True:
            self.candidate_probabilities_ = {name: p for name, p in held_out.items() if name not in trainer.failures}
            if len(self.candidate_probabilities_) < max(2, self.min_members):
                reasons = "".join(f"\n  {name}: {reason}" for name, reason in trainer.failures.items())
                raise InputError(f"Fewer than {max(2, self.min_members)} candidates are left. These failed:{reasons}")
            choice = choose_ensemble(self.candidate_probabilities_, labels, self.folds_, **rules)
            wanted = choice.ranking.index if self.refit_all else choice.members
            fitted = trainer.fit("Refitting", new := {n: pool[n] for n in wanted if n not in self._refitted}, [whole])
            self._refitted |= {name: member for name, [member] in fitted.items()}
            if len(fitted) == len(new):
                return choice

    def _checked_pool(self) -> dict[str, Candidate]:
        """Every setting is checked before the long work starts."""
        pool = resolve_candidates(self.candidates, self.preprocess)
        check_sizes(self.min_members, self.max_members, len(pool))
        check_diversity_rules(self.undefined_q, self.q_weight, self.q_transform)
        check_stability_rule(self.stability_ddof)
        if self.thresholds is not None:
            check_thresholds(self.thresholds)
        if self.calibration not in CALIBRATIONS:
            raise InputError(
                f"calibration must be 'sigmoid', 'rising_sigmoid' or 'isotonic', not {self.calibration!r}."
            )
        if not (self.tuning_metric is None or callable(self.tuning_metric)):
            raise InputError(f"tuning_metric must be a function or None, not {self.tuning_metric!r}.")
        if self.selector is not None and (isinstance(self.selector, type) or not hasattr(self.selector, "transform")):
            raise InputError(f"selector must be a transformer such as ARISESelector(15), not {self.selector!r}.")
        return pool

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "choice_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
