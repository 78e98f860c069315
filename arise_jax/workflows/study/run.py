"""Running a study."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from tqdm import tqdm

from arise_jax.compute.parameters import check_count
from arise_jax.data.adjustment import nuisance_table, transformed
from arise_jax.data.dataset import dense
from arise_jax.data.inputs import check_unique_names, make_dataset
from arise_jax.ensemble.apdhe import APDHEClassifier
from arise_jax.ensemble.predictions import Task
from arise_jax.errors import InputError
from arise_jax.evaluation.cautions import data_cautions
from arise_jax.evaluation.permutation import permutation_p, shuffled_labels
from arise_jax.selection.arise import ARISESelector
from arise_jax.selection.base import PathSelector
from arise_jax.selection.constraints import resolve_constraints
from arise_jax.selection.filters import FilterSelector
from arise_jax.selection.pair_error import PairErrorSelector
from arise_jax.wording import counted, some
from arise_jax.workflows.benchmark.folder import current_versions
from arise_jax.workflows.study.cohort import Cohort
from arise_jax.workflows.study.nesting import cross_validate, make_folds, without_impossible_races
from arise_jax.workflows.study.procedure import Procedure, fit_procedure
from arise_jax.workflows.study.result import StudyResult, tabulate

_CURVE_SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 25, 35)


def run_study(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    batch: Any = None,
    covariates: Any = None,
    selector: PathSelector | None = None,
    classifier: str | APDHEClassifier = "logistic",
    transform: str = "none",
    zeros_missing: bool = False,
    positive_class: Any = None,
    folds: int = 5,
    repeats: int = 5,
    permutations: int = 0,
    compare: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> StudyResult:
    """Choose a panel, fit a model on it, and estimate its accuracy by cross-validating the whole procedure.

    Parameters
    ----------
    X, y, groups : as for a selector's `fit`. No split at any level parts a group.
    batch, covariates : one label per sample, and a DataFrame. Their linear effects are removed inside the folds.
    selector : one of this package's, with its size and constraints; by default `ARISESelector(10)`.
    classifier : "logistic", "apdhe", or an `APDHEClassifier` with other settings.
    transform : "none", "log" for log2(x + 1), or "log-cpm" for that of counts per million.
    zeros_missing : whether 0 is a missing value, here and in the model's new samples.
    positive_class : with two classes; by default the later in sorted order.
    folds, repeats, seed : the outer cross-validation. A small class lowers the number of folds.
    permutations : how often to rerun it on shuffled labels, for a P value.
    compare : whether to run ARISE, pair error, the SNR filter and random panels on the same folds.
    n_jobs, progress : the number of worker processes, which changes no result; and whether to show a bar.
    """
    for name, value, least in [
        ("folds", folds, 2),
        ("repeats", repeats, 1),
        ("permutations", permutations, 0),
        ("seed", seed, 0),
    ]:
        check_count(name, value, least)
    data = make_dataset(X, y, groups)
    data = replace(data, X=transformed(dense(data.X), "none", zeros_missing))
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(data.X, copy=False).add_prefix("x")
    check_unique_names(frame.columns)
    nuisance = nuisance_table(batch, covariates, frame)
    batch_name = None if batch is None else nuisance.columns[0]
    batches = None if batch is None else nuisance[batch_name].to_numpy(object)
    positive = Task.of(y, X, positive_class).positive
    values = transformed(data.X, transform)
    cohort = Cohort(
        replace(data, X=values), frame.columns, nuisance, positive, transform, bool(zeros_missing), batch_name
    )
    procedure = _procedure(ARISESelector() if selector is None else selector, classifier, cohort, compare)

    # Said before the long work starts, since they may make the user stop it.
    cautions = list(data_cautions(data, frame.index, batches, transform))
    for message in cautions:
        warnings.warn(message, stacklevel=2)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        outer = make_folds(cohort, folds, repeats, seed)
        procedure = without_impossible_races(cohort, procedure, outer)
        with tqdm(total=len(outer) * (1 + permutations) + 1, unit="fold", disable=not progress) as bar:
            final = next(iter(fit_procedure(cohort, _alone(procedure), np.arange(data.n_samples), seed).values()))
            _check_panel(final.panel, procedure, cohort)
            bar.update()
            nested = cross_validate(cohort, procedure, outer, n_jobs, bar)
            null = list(
                _shuffled_accuracies(
                    cohort, _alone(procedure), batches, permutations, (folds, repeats, seed), n_jobs, bar
                )
            )
    later = list(dict.fromkeys(str(warning.message) for warning in caught))
    for message in later:
        warnings.warn(message, stacklevel=2)

    tables = tabulate(cohort, frame.index.to_flat_index(), procedure, nested, final)
    settings = {
        "selector": next(iter(procedure.selectors.values())),
        "automatic_size": procedure.size is None,
        "included": list(map(str, cohort.features[procedure.constraints.included])),
        "n_excluded": len(procedure.constraints.excluded),
        "n_features": data.n_features,
        "n_groups": None if data.groups is None else len(set(data.groups)),
        "folds": max(fold.fold for fold in outer) + 1,
        "repeats": repeats,
        "seed": seed,
        "versions": current_versions(),
    }
    return StudyResult(
        model=final.model,
        p_value=permutation_p(tables["balanced_accuracy"], np.array(null)) if permutations else None,
        permutations=pd.Series(null, pd.RangeIndex(1, permutations + 1, name="shuffle"), float, "balanced_accuracy"),
        warnings=cautions + later,
        settings=settings,
        **tables,
    )


def _procedure(selector: Any, classifier: Any, cohort: Cohort, compare: bool) -> Procedure:
    if not isinstance(selector, ARISESelector | PairErrorSelector | FilterSelector):
        raise InputError(
            f"selector must be an ARISESelector, a PairErrorSelector or a FilterSelector, not {selector!r}."
        )
    if not isinstance(classifier, APDHEClassifier) and classifier not in ("logistic", "apdhe"):
        raise InputError(f"classifier must be 'logistic', 'apdhe' or an APDHEClassifier, not {classifier!r}.")
    if isinstance(classifier, APDHEClassifier) and (
        classifier.selector or classifier.calibration == "isotonic" or not classifier.divide_by_prior
    ):
        raise InputError(
            "A study's ensemble needs a sigmoid calibration and divide_by_prior, and the study gives it its selector."
        )
    size: Any = None if selector.n_features == "auto" else selector.n_features
    check_count("n_features, unless it is 'auto',", largest := selector.max_features if size is None else size)
    constraints = resolve_constraints(selector.include, selector.exclude, cohort.features.to_numpy, largest)
    selectors: dict[str, Any] = {_name(selector): selector}
    if compare:
        for other in (ARISESelector(), PairErrorSelector(), FilterSelector("snr")):
            selectors.setdefault(_name(other), other.set_params(include=selector.include, exclude=selector.exclude))
        selectors["Random panels"] = None
    length = largest if size is None else max(selector.path_length, size)
    most = min(length, cohort.data.n_features - len(constraints.excluded))
    sizes = sorted({min(one, most) for one in (*_CURVE_SIZES, largest)})
    ensemble = (
        {"logistic": None, "apdhe": APDHEClassifier()}[classifier] if isinstance(classifier, str) else clone(classifier)
    )
    return Procedure(selectors, constraints, size, length, ensemble, sizes)


def _name(selector: Any) -> str:
    if isinstance(selector, FilterSelector):
        return f"{selector.method} filter".replace("snr", "SNR")
    return "ARISE" if isinstance(selector, ARISESelector) else "Pair error"


def _alone(procedure: Procedure) -> Procedure:
    return replace(procedure, selectors=dict([next(iter(procedure.selectors.items()))]), curve_sizes=[])


def _check_panel(panel: np.ndarray, procedure: Procedure, cohort: Cohort) -> None:
    if len(flat := np.setdiff1d(procedure.constraints.included, panel)):
        raise InputError(
            f"include names {some(cohort.features[flat])}, which is constant or missing. Take it out of include."
        )
    if len(panel) < (procedure.size or 0):
        warnings.warn(
            f"There are only {counted(len(panel), 'usable feature')}, and the panel has them all.", stacklevel=2
        )


def _shuffled_accuracies(
    cohort: Cohort,
    procedure: Procedure,
    batches: Any,
    count: int,
    design: tuple[int, int, int],
    n_jobs: int | None,
    bar: Any,
) -> Iterator[float]:
    for number in range(count):
        rng = np.random.default_rng(np.random.SeedSequence(design[-1], spawn_key=[number]))
        shuffled = cohort.relabelled(shuffled_labels(cohort.data.y, cohort.data.groups, batches, rng))
        try:
            nested = cross_validate(shuffled, procedure, make_folds(shuffled, *design), n_jobs, bar)
            yield float(nested.accuracies(next(iter(nested.outcomes[0])), shuffled.data.y).mean())
        except ValueError as error:
            warnings.warn(f"A shuffle could not be scored, and counts against the result. {error}", stacklevel=2)
            yield np.nan
