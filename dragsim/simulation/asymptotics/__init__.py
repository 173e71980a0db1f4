"""The rate and the limit of any estimator, measured over a ladder of sample sizes."""
