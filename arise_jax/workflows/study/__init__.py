"""The study: a panel, an honest estimate of its accuracy, a report, and a model for new samples."""
