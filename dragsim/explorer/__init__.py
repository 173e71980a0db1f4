"""The interactive page of `dragsim explore`. Not public."""
