"""Small biomarker panels from few samples and many features."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arise_jax.classifiers.discriminant import DiscriminantClassifier as DiscriminantClassifier
    from arise_jax.classifiers.forest import ForestClassifier as ForestClassifier
    from arise_jax.classifiers.knn import KNNClassifier as KNNClassifier
    from arise_jax.classifiers.mlp import MLPClassifier as MLPClassifier
    from arise_jax.classifiers.svm import SVMClassifier as SVMClassifier
    from arise_jax.compute.cache import enable_compilation_cache as enable_compilation_cache
    from arise_jax.ensemble.apdhe import APDHEClassifier as APDHEClassifier
    from arise_jax.io.models.storage import load_model as load_model
    from arise_jax.io.models.storage import save_model as save_model
    from arise_jax.io.paper_sets import load_paper_set as load_paper_set
    from arise_jax.io.reading import SampleData as SampleData
    from arise_jax.io.reading import read_data as read_data
    from arise_jax.kernels.components import COMPONENTS as COMPONENTS
    from arise_jax.kernels.profile import Profile as Profile
    from arise_jax.model.panel import PanelModel as PanelModel
    from arise_jax.report.results import StudyResult as StudyResult
    from arise_jax.report.results import ValidationResult as ValidationResult
    from arise_jax.selection.arise import ARISESelector as ARISESelector
    from arise_jax.selection.correlation import CorrelationPathSelector as CorrelationPathSelector
    from arise_jax.selection.filters import FilterSelector as FilterSelector
    from arise_jax.selection.pair_error import PairErrorSelector as PairErrorSelector
    from arise_jax.selection.profiles import PROFILES as PROFILES
    from arise_jax.support.errors import InputError as InputError
    from arise_jax.support.findings import Finding as Finding
    from arise_jax.support.findings import FindingWarning as FindingWarning
    from arise_jax.workflows.benchmark.result import BenchmarkResult as BenchmarkResult
    from arise_jax.workflows.benchmark.result import load_benchmark as load_benchmark
    from arise_jax.workflows.benchmark.run import paper_selectors as paper_selectors
    from arise_jax.workflows.benchmark.run import run_benchmark as run_benchmark
    from arise_jax.workflows.benchmark.summaries import write_summaries as write_summaries
    from arise_jax.workflows.study.output import write_study as write_study
    from arise_jax.workflows.study.run import run_study as run_study
    from arise_jax.workflows.validation.output import write_validation as write_validation
    from arise_jax.workflows.validation.run import validate_model as validate_model

__version__ = "0.1.0"

# Imported on first use, so that `arise-jax --help` does not wait for JAX and scikit-learn.
_HOMES = {
    "APDHEClassifier": "ensemble.apdhe",
    "ARISESelector": "selection.arise",
    "BenchmarkResult": "workflows.benchmark.result",
    "COMPONENTS": "kernels.components",
    "CorrelationPathSelector": "selection.correlation",
    "DiscriminantClassifier": "classifiers.discriminant",
    "FilterSelector": "selection.filters",
    "Finding": "support.findings",
    "FindingWarning": "support.findings",
    "ForestClassifier": "classifiers.forest",
    "InputError": "support.errors",
    "KNNClassifier": "classifiers.knn",
    "MLPClassifier": "classifiers.mlp",
    "PROFILES": "selection.profiles",
    "PairErrorSelector": "selection.pair_error",
    "PanelModel": "model.panel",
    "Profile": "kernels.profile",
    "SVMClassifier": "classifiers.svm",
    "SampleData": "io.reading",
    "StudyResult": "report.results",
    "ValidationResult": "report.results",
    "enable_compilation_cache": "compute.cache",
    "load_benchmark": "workflows.benchmark.result",
    "load_model": "io.models.storage",
    "load_paper_set": "io.paper_sets",
    "paper_selectors": "workflows.benchmark.run",
    "read_data": "io.reading",
    "run_benchmark": "workflows.benchmark.run",
    "run_study": "workflows.study.run",
    "save_model": "io.models.storage",
    "validate_model": "workflows.validation.run",
    "write_study": "workflows.study.output",
    "write_summaries": "workflows.benchmark.summaries",
    "write_validation": "workflows.validation.output",
}
__all__ = list(_HOMES)

# Python 3.12 itself starts with a few hundred frozen objects. What a program has frozen must stay so.
_FROZEN_BY_A_PROGRAM = 2000


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = f"{__name__}.{_HOMES[name]}"
    if module not in sys.modules:
        with _sparing_the_collector():
            import_module(module)
    return getattr(import_module(module), name)


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Importing JAX and scikit-learn makes a million lasting objects, which it would search again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_freeze_count() < _FROZEN_BY_A_PROGRAM:
            # Together these move every object to the oldest generation, which is seldom searched.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
