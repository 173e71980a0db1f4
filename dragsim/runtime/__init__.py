"""Argument checks, seeded streams, workers, progress, atomic writes and the store. Not public."""
