"""The limit experiment and its finite-sample counterpart; `dragsim` has the public names."""
