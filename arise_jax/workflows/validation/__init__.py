"""A frozen model on an outside cohort."""
