"""Selecting among a regression's terms: the estimators, and the real procedure on a table."""
