"""Small biomarker panels from few samples and many features."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# `__init__.pyi` lists the public names. Each is imported on first use, so that `--help` does not wait for JAX.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_IMPORTS = [line for line in _STUB.body if isinstance(line, ast.ImportFrom)]
_HOMES = {imported.name: line.module for line in _IMPORTS for imported in line.names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
