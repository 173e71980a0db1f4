"""Means, quantiles and coefficients, corrected by predictions on the unlabelled rows."""
