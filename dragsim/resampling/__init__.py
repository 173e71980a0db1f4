"""Resample a data set's rows, and apply a function to each resample."""
