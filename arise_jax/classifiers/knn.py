"""The nearest-neighbour classifier."""

from collections.abc import Iterator, Sequence

import numpy as np

from arise_jax.classifiers.base import PanelClassifier, Trial, TrialShape
from arise_jax.compute.padding import pad
from arise_jax.compute.parameters import check_count
from arise_jax.compute.runtime import Runtime
from arise_jax.data.values import class_weights
from arise_jax.kernels.neighbours import neighbour_votes


class KNNClassifier(PanelClassifier):
    """The nearest training samples, on standardised features, each vote their class weight over their distance.

    Among equally distant samples the earlier one is nearer. If some coincide with the query, only they vote.

    Parameters
    ----------
    n_neighbors : int, default 5
        The number of voters, or all samples if there are fewer.
    device : str, optional
        Where the kernel runs, as for `ARISESelector`.

    Examples
    --------
    >>> KNNClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(self, n_neighbors: int = 5, *, device: str | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.device = device

    def score_trials(self, trials: Sequence[Trial], runtime: Runtime) -> Iterator[np.ndarray]:
        self._check_parameters()
        shape = TrialShape.of(trials)

        def arguments(trial: Trial) -> tuple[np.ndarray, ...]:
            train, test = trial.standardised
            return (
                pad(train, (shape.train, shape.features)),
                pad(trial.y, (shape.train,), -1),
                class_weights(trial.y),
                pad(test, (shape.test, shape.features)),
            )

        footprint = shape.train * shape.test * 4
        votes = runtime.map_brief(neighbour_votes, arguments, trials, footprint=footprint, n_neighbors=self.n_neighbors)
        return (shares[: len(trial.test)] for shares, trial in zip(votes, trials, strict=True))

    def _check_parameters(self) -> None:
        check_count("n_neighbors", self.n_neighbors)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._train, self._y = X, y

    def _scores(self, X: np.ndarray) -> np.ndarray:
        with Runtime(self.device) as runtime:
            return next(self.score_trials([Trial(self._train, self._y, X)], runtime))
