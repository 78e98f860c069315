"""The selectors and the race."""
