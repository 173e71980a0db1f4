"""What a user's own unlabelled rows are worth."""
