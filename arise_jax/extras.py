"""Libraries that only some users need."""

from importlib import import_module
from typing import Any


class MissingExtraError(ImportError):
    pass


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs {error.name}. Install the extra {extra!r}: in arise_jax\'s folder, pip install ".[{extra}]"'
        ) from error
