"""Nothing fitted sees a held-out row."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from arise_jax import APDHEClassifier, ARISESelector, PairErrorSelector
from arise_jax.compute.plans import run_plan
from arise_jax.compute.runtime import Runtime
from arise_jax.io.models.storage import checked_files
from arise_jax.model.cutoffs import Aims
from arise_jax.workflows.study.assay import AssaySettings
from arise_jax.workflows.study.audit import OutcomeSettings, SampleColumns, Wishes, audited_cohort
from arise_jax.workflows.study.jobs import Design
from arise_jax.workflows.study.methods import study_methods
from tests.released.cases import counts
from tests.workflows.test_study import study

LEARNERS = ["logistic", "discriminant", APDHEClassifier({"bayes": GaussianNB(), "svm": (SVC(), {"C": [0.3, 3]})}, cv=2)]


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("selector", [PairErrorSelector("auto", max_features=4), ARISESelector(3, "balanced")])
@pytest.mark.parametrize("classifier", LEARNERS)
def test_poisoned_held_out_rows_change_nothing_in_the_model(classifier, selector, adjusted):
    X, y, nuisance = counts()
    batch, covariates = nuisance.values() if adjusted else (None, None)
    clean = audited_cohort(
        X,
        y,
        SampleColumns(None, batch, covariates, clinical=nuisance["covariates"]),
        AssaySettings("log"),
        OutcomeSettings(),
        Wishes(),
    ).cohort
    folds = Design(3, 1, 0, 0).outer_folds(clean)
    procedure, (train, test) = (
        study_methods(clean, folds, selector, classifier, False, Aims(0.8, 0.8)).alone,
        folds[0].split,
    )

    def poisoned(rows):
        values, sources, terms = clean.X.copy(), clean.all_rows, clean.nuisance.copy()
        values[rows] = np.random.default_rng(0).choice([np.nan, -999, 0, 1e6], values[rows].shape)
        sources[rows] = rows[::-1]
        if adjusted:
            terms.iloc[rows] = ["n", 1000.0]
        clinical = clean.clinical.copy()
        clinical.iloc[rows] = -5.0
        return replace(clean, clinical=clinical, X=values, outcome=clean.outcome.take(sources), nuisance=terms)

    def saved_model(cohort):
        with Runtime() as runtime:
            return checked_files(run_plan(procedure.fit(cohort, train, 0), runtime).model)

    assert saved_model(poisoned(test)) == saved_model(clean)
    assert saved_model(poisoned(train[:2])) != saved_model(clean)


@pytest.mark.filterwarnings("ignore:Some values lie far")
@pytest.mark.parametrize("classifier", LEARNERS)
def test_other_held_out_samples_do_not_change_a_samples_prediction(classifier):
    X, y, nuisance = counts()
    options = {"transform": "log-cpm", "classifier": classifier, **nuisance}
    before = study(X, y, **options).predictions
    first, *others = np.flatnonzero(before["fold"] == 1)
    X.iloc[others] = np.random.default_rng(0).integers(1, 9999, (len(others), 50))
    nuisance["covariates"].iloc[others] = 5
    after = study(X, y, **options).predictions
    assert after.iloc[first].equals(before.iloc[first])
    assert not after.equals(before)
