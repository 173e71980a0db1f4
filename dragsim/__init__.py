"""Density-ratio bagging."""
