"""Users' files and frames, and their coding as numbers. Not public."""
