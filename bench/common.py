"""What the benchmark scripts share."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np


def load_set(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """X and y from an .npz file that holds them under those keys."""
    with np.load(file) as data:
        return data["X"], data["y"]


def machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "scikit-learn"))
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}"
