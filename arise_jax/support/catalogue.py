"""The lines of the tables of selectors and learners. Reading a table imports nothing, so `--help` answers at once."""

import pkgutil
from typing import Any, NamedTuple


class Description(NamedTuple):
    """What a report's Methods say of one step."""

    sentences: str
    papers: tuple[str, ...] = ()
    """The references, each as it is printed."""


class Listed(NamedTuple):
    home: str
    """Where its class is, as "module:Class"."""
    title: str
    """Its one name, in every table, figure and sentence."""

    def load(self) -> Any:
        return pkgutil.resolve_name(self.home)
