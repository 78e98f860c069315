"""Fitted classifiers as plain arrays, which no release of another library can change or make unreadable."""
