"""Whole analyses: read, evaluate, write, report."""
