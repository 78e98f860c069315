"""The three fixed classifiers, and the scoring of panels with any classifier."""
