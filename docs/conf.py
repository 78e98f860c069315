"""The manual as a site: python -m sphinx -W -b html docs build/site."""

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
napoleon_use_ivar = True
napoleon_use_rtype = False
