"""The figures in the reports of a study and of a validation."""
