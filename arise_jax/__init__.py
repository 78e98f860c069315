"""Small biomarker panels from few samples and many features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arise_jax.classifiers.forest import ForestClassifier as ForestClassifier
    from arise_jax.classifiers.knn import KNNClassifier as KNNClassifier
    from arise_jax.classifiers.mlp import MLPClassifier as MLPClassifier
    from arise_jax.classifiers.svm import SVMClassifier as SVMClassifier
    from arise_jax.core.cache import enable_compilation_cache as enable_compilation_cache
    from arise_jax.ensemble.apdhe import APDHEClassifier as APDHEClassifier
    from arise_jax.io.paper_sets import load_paper_set as load_paper_set
    from arise_jax.kernels.components import COMPONENTS as COMPONENTS
    from arise_jax.kernels.profile import Profile as Profile
    from arise_jax.selection.arise import ARISESelector as ARISESelector
    from arise_jax.selection.filters import FilterSelector as FilterSelector
    from arise_jax.selection.pair_error import PairErrorSelector as PairErrorSelector
    from arise_jax.selection.profiles import PROFILES as PROFILES
    from arise_jax.workflows.benchmark.result import BenchmarkResult as BenchmarkResult
    from arise_jax.workflows.benchmark.result import load_benchmark as load_benchmark
    from arise_jax.workflows.benchmark.run import paper_selectors as paper_selectors
    from arise_jax.workflows.benchmark.run import run_benchmark as run_benchmark
    from arise_jax.workflows.benchmark.summaries import write_summaries as write_summaries

__version__ = "0.1.0"

# Imported on first use, so that `arise-jax --help` does not wait for JAX and scikit-learn.
_HOMES = {
    "ARISESelector": "selection.arise",
    "APDHEClassifier": "ensemble.apdhe",
    "COMPONENTS": "kernels.components",
    "FilterSelector": "selection.filters",
    "ForestClassifier": "classifiers.forest",
    "KNNClassifier": "classifiers.knn",
    "MLPClassifier": "classifiers.mlp",
    "PROFILES": "selection.profiles",
    "PairErrorSelector": "selection.pair_error",
    "Profile": "kernels.profile",
    "SVMClassifier": "classifiers.svm",
    "enable_compilation_cache": "core.cache",
    "BenchmarkResult": "workflows.benchmark.result",
    "load_benchmark": "workflows.benchmark.result",
    "load_paper_set": "io.paper_sets",
    "paper_selectors": "workflows.benchmark.run",
    "run_benchmark": "workflows.benchmark.run",
    "write_summaries": "workflows.benchmark.summaries",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
