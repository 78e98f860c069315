"""The kernels under your own jit and vmap: how often each feature enters the panel, over 100 subsamples at once."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from arise_jax import kernels

table = pd.read_csv(Path(__file__).with_name("simulated.csv"), index_col="sample")
classes, labels = np.unique(table.pop("subtype"), return_inverse=True)


def panel_of_subsample(key: jax.Array, X: jax.Array, y: jax.Array) -> jax.Array:
    # A sample labelled −1 takes no part, so every subsample has the same shape.
    drawn = jnp.where(jax.random.bernoulli(key, 0.8, y.shape), y, -1)
    measured = kernels.pair_effects(X, drawn, n_classes=len(classes))
    return kernels.pair_error_path(measured.effects, measured.residuals, n_steps=8).features


with jax.enable_x64(True):
    # Kernels do not clean their input.
    values = table.fillna(table.median()).to_numpy()
    keys = jax.random.split(jax.random.key(0), 100)
    panels = np.asarray(jax.jit(jax.vmap(panel_of_subsample, in_axes=(0, None, None)))(keys, values, labels))

frequencies = pd.Series(table.columns[panels.ravel()]).value_counts() / len(panels)
print(frequencies.head(10).to_string())
