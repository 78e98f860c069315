"""An earlier home."""

from arise_jax.workflows.study.evidence import site_effect_table, site_table, site_use_table  # noqa: F401
