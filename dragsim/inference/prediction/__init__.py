"""`predict`: the target of the unlabelled rows."""
