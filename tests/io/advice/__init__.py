"""Files that get a message with advice, and what following that advice must give.

Each module here has a dict `CASES`. `tests/io/test_advice.py` reads each case, takes the options from the message,
gives them as a user would, and checks the result.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arise_jax.io.reading import SampleData


@dataclass(frozen=True)
class Case:
    files: Mapping[str, str | Callable[[Path], object]]
    """Each file's text, with ¦ for a tab, or a function that writes it. The first file, or its folder, is the matrix.
    One whose name begins with "sheet" is the sample sheet."""
    given: Mapping[str, Any]
    """The options of the first try."""
    says: str
    """A regular expression that finds the message: the error, or else one of the notes."""
    ways: Mapping[str, Callable[[SampleData], bool]]
    """Every option that the message names, with a check of the result. Options that go together are one key, with
    spaces between them. A message that must name no option has no ways."""
    fill: Mapping[str, Any] = field(default_factory=dict)
    """The user's own values, for options that the message names without one. A switch needs none."""
