"""A small neural network, in Equinox and Optax."""

from dataclasses import KW_ONLY, dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from arise_jax.classifiers.base import PanelClassifier
from arise_jax.classifiers.trials import pad_panel
from arise_jax.compute.arrays import pad
from arise_jax.compute.runtime import Runtime
from arise_jax.data.values import Scaling
from arise_jax.support.messages import InputError
from arise_jax.support.parameters import RandomState, check_count, check_number, random_generator


@dataclass(repr=False, eq=False)
class MLPClassifier(PanelClassifier):
    """One hidden layer of rectified units on standardised features, trained on all samples at once in one jitted loop.

    Adam minimises the mean cross-entropy + weight_decay/2 · Σ weights², as its learning rate falls along a cosine.

    Parameters
    ----------
    hidden_units : int, default 16
        The width of the hidden layer.
    weight_decay : float, default 0.01
        The strength of the penalty. The biases have none.
    learning_rate : float, default 0.03
        The first step's learning rate.
    n_steps : int, default 200
        The number of steps.
    random_state : int, NumPy generator or None, default 0
        The seed of the first weights.
    device : str, optional
        Where it is trained, as for `ARISESelector`.

    Examples
    --------
    >>> MLPClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).predict([[1, 0], [1, 1]]).tolist()
    [1, 0]
    """

    hidden_units: int = 16
    _: KW_ONLY
    weight_decay: float = 0.01
    learning_rate: float = 0.03
    n_steps: int = 200
    random_state: RandomState = 0
    device: str | None = None

    def _check_parameters(self) -> None:
        check_count("hidden_units", self.hidden_units)
        check_count("n_steps", self.n_steps)
        check_number("weight_decay", self.weight_decay, zero=True)
        check_number("learning_rate", self.learning_rate)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._scaling = Scaling.of(X)
        padded = pad_panel(self._scaling.apply(X))
        rng, width, n_classes = random_generator(self.random_state), self.hidden_units, len(self.classes_)
        first = pad(rng.normal(scale=X.shape[1] ** -0.5, size=(X.shape[1], width)), (padded.shape[1], width))
        second = rng.normal(scale=width**-0.5, size=(width, n_classes))
        start = _Network(first, np.zeros(width), second, np.zeros(n_classes))  # type: ignore[arg-type]
        data = padded, pad(y, (len(padded),), -1)
        settings = np.float64(self.weight_decay), np.float64(self.learning_rate)
        with Runtime(self.device) as runtime:
            self._network = runtime.run(_train, start, *data, *settings, n_steps=int(self.n_steps))
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(self._network)):
            raise InputError(f"The network's training diverged. Lower learning_rate from {self.learning_rate}.")

    def _scores(self, X: np.ndarray) -> np.ndarray:
        with Runtime(self.device) as runtime:
            return runtime.run(_probabilities, self._network, pad_panel(self._scaling.apply(X)))[: len(X)]


class _Network(eqx.Module):
    first: Float[Array, "feature unit"]
    first_bias: Float[Array, " unit"]
    second: Float[Array, "unit class"]
    second_bias: Float[Array, " class"]

    def __call__(self, X: Float[Array, "sample feature"]) -> Float[Array, "sample class"]:
        return jax.nn.relu(X @ self.first + self.first_bias) @ self.second + self.second_bias


def _train(
    start: _Network,
    X: Float[Array, "sample feature"],
    y: Int[Array, " sample"],
    weight_decay: Float[Array, ""],
    learning_rate: Float[Array, ""],
    *,
    n_steps: int,
) -> _Network:
    # Padding has the label −1, and so no target at all.
    targets = jax.nn.one_hot(y, len(start.second_bias), dtype=X.dtype)
    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, n_steps))

    def loss(network: _Network) -> Array:
        penalty = jnp.sum(network.first**2) + jnp.sum(network.second**2)
        return optax.softmax_cross_entropy(network(X), targets).sum() / targets.sum() + weight_decay / 2 * penalty

    def step(_: Array, state: tuple[_Network, optax.OptState]) -> tuple[_Network, optax.OptState]:
        network, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(network), moments)
        return eqx.apply_updates(network, updates), moments

    return jax.lax.fori_loop(0, n_steps, step, (start, optimiser.init(start)))[0]


def _probabilities(network: _Network, X: Float[Array, "sample feature"]) -> Float[Array, "sample class"]:
    return jax.nn.softmax(network(X))
