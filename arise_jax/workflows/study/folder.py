"""An earlier home."""

from arise_jax.workflows.study.progress import open_folder  # noqa: F401
