"""The figures that the project commits."""
