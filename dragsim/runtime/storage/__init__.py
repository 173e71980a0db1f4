"""Saved work, and what tells whether the same code would do it again."""
