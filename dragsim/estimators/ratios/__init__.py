"""Estimators of the density ratio, whose values at the labelled rows are the weights."""
