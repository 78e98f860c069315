"""The manual as a site: python -m sphinx -W -b html docs build/site."""

import re
from typing import Any

from arise_jax import __version__

project = "arise_jax"
author = "The arise_jax developers"
copyright = f"2026, {author}"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project

# Links to headings work as they do where the Markdown is read in the repository.
myst_heading_anchors = 3
# The docstrings put names between single backticks.
default_role = "literal"
autodoc_default_options = {"members": True}
# Each docstring gives its parameters' types in words.
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_param = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", _skip_foreign)
    app.connect("autodoc-process-docstring", _escape_shapes)


def _skip_foreign(app: Any, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """Methods that come from scikit-learn or from Python have their own manuals."""
    is_ours = str(getattr(getattr(member, "fget", member), "__module__", "")).startswith("arise_jax")
    return True if what != "module" and not is_ours else None


def _escape_shapes(app: Any, what: str, name: str, member: Any, options: Any, lines: list[str]) -> None:
    """In a shape such as (n_features_in_,), the last underscore would make a link."""
    lines[:] = [re.sub(r"(?<=[a-z])_(?=[,)])", r"\\_", line) for line in lines]
