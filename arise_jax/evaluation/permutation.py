"""Shuffling the outcome in the ways that the study's design allows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln

from arise_jax.data.cohort import Cohort
from arise_jax.data.outcome import Link
from arise_jax.data.terms import design_of, terms_of
from arise_jax.kernels.ties import TOLERANCE

_SWEEPS = 100
_FEWEST_ARRANGEMENTS = 1e7


class Shuffler:
    """Outcomes move between units of one pool, where a unit is some rows with one outcome.

    The units are the samples of a patient whose outcome varies, and otherwise whole patients. A pool is of one batch
    and site, or if `within` is given, of one of its values.
    """

    def __init__(self, cohort: Cohort, within: np.ndarray | None = None) -> None:
        self._cohort = cohort
        self._pools = _pools(cohort, _batches_in_sites(cohort) if within is None else within)
        self._units = [unit for pool in self._pools for unit in pool]
        has_covariates = any(name != cohort.batch_name for name in cohort.nuisance)
        self._link = _link(cohort, self._units) if has_covariates else None

    def sources(self, rng: np.random.Generator) -> np.ndarray:
        """For each sample, the sample whose outcome it takes."""
        if self._link is None:
            givers = np.concatenate([rng.permutation([unit[0] for unit in pool]) for pool in self._pools])
        else:
            givers = self._givers_given_covariates(self._link, rng)
        sources = self._cohort.all_rows
        for unit, giver in zip(self._units, givers, strict=True):
            sources[unit] = giver
        return sources

    def _givers_given_covariates(self, link: Link, rng: np.random.Generator) -> np.ndarray:
        """The conditional permutation test.

        Random pairs of units swap outcomes, as readily as the covariates make the swap likely. So the shuffled
        outcome is linked to the covariates as the real one is, and only its link to the features is broken.
        """
        givers = np.array([unit[0] for unit in self._units])
        pool_of = np.repeat(np.arange(len(self._pools)), [len(pool) for pool in self._pools])
        for sweep in range(_SWEEPS):
            # Starting one later by turns lets the units of every pool meet, wherever the pool begins.
            order = np.lexsort([rng.random(len(givers)), pool_of])[sweep % 2 :]
            one, other = order[:-1:2], order[1::2]
            apart = link.of_covariates[one] - link.of_covariates[other]
            log_odds = (apart * (link.of_outcomes[givers[other]] - link.of_outcomes[givers[one]])).sum(axis=1)
            swaps = (pool_of[one] == pool_of[other]) & (rng.random(len(one)) < expit(log_odds))
            givers[one[swaps]], givers[other[swaps]] = givers[other[swaps]], givers[one[swaps]]
        return givers


def folds_to_keep(cohort: Cohort, held_out: Sequence[np.ndarray]) -> np.ndarray | None:
    """Each sample's fold, if shuffles may stay within these stratified folds; otherwise they must draw their own.

    Given such folds, all arrangements within them are equally likely by chance, so the test stays exact. But patients
    and batches restrict the shuffles already, and few samples would leave too few arrangements.
    """
    if cohort.groups is not None or _batches_in_sites(cohort) is not None:
        return None
    fold_of, log_arrangements = np.zeros(cohort.n_samples, int), 0.0
    for number, rows in enumerate(held_out):
        fold_of[rows] = number
        _, n_alike = np.unique(cohort.outcome.values[rows], return_counts=True)
        log_arrangements += gammaln(len(rows) + 1) - gammaln(n_alike + 1).sum()
    return fold_of if log_arrangements >= np.log(_FEWEST_ARRANGEMENTS) else None


def permutation_p(observed: float, shuffled: np.ndarray) -> float:
    """(1 + b)/(1 + N), where b shuffles did as well. One that could not be scored counts among them."""
    return (1 + int((~(shuffled < observed - TOLERANCE)).sum())) / (1 + len(shuffled))


def _batches_in_sites(cohort: Cohort) -> np.ndarray | None:
    if cohort.sites is None or cohort.batches is None:
        return cohort.batches if cohort.sites is None else cohort.sites
    return pd.MultiIndex.from_arrays([cohort.sites, cohort.batches]).factorize()[0]


def _pools(cohort: Cohort, within: np.ndarray | None) -> list[list[np.ndarray]]:
    patients, outcome = cohort.patients, cohort.outcome.values
    batches = np.zeros(cohort.n_samples, int) if within is None else pd.factorize(within)[0]
    within_patients, between_patients = [], defaultdict(list)
    for patient in range(patients.max() + 1):
        rows = np.flatnonzero(patients == patient)
        if (outcome[rows] == outcome[rows[0]]).all():
            between_patients[frozenset(batches[rows])].append(rows)
            continue
        for batch in np.unique(batches[rows]):
            within_patients.append([np.array([row]) for row in rows[batches[rows] == batch]])
    return [*within_patients, *between_patients.values()]


def _link(cohort: Cohort, units: list[np.ndarray]) -> Link:
    """To the batch and covariates. `of_covariates` is by unit, and `of_outcomes` by each unit's first sample."""
    by_sample = design_of(terms_of(cohort.nuisance), cohort.nuisance)
    firsts = np.array([unit[0] for unit in units])
    link = cohort.outcome.take(firsts).link(np.array([by_sample[unit].mean(axis=0) for unit in units]))
    of_outcomes = np.zeros((cohort.n_samples, link.of_outcomes.shape[1]))
    of_outcomes[firsts] = link.of_outcomes
    return link._replace(of_outcomes=of_outcomes)
