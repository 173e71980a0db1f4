"""Errors, checks, seeds, Numba's options, workers, progress, files and the store. Not public."""
