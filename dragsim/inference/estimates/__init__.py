"""The correction by predictions on the unlabelled rows, and its intervals."""
