"""ARISE's three classifiers, the MLP, and the scoring of panels with any classifier."""
