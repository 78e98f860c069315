"""Saved models: their formats, and the migration of the old one."""
