"""A file's cells before their meaning is known: its text, its numbers, and what names usually stand for."""
