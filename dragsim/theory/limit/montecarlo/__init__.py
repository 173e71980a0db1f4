"""The Monte Carlo engine. It shares no moment formula with the exact one: each checks the other."""
