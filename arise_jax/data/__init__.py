"""A cohort and its outcome: how they are checked, split into folds and prepared."""
