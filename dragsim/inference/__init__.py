"""The commands on users' rows: infer, choose, predict, assess and selection."""
