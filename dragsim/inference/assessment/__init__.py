"""`assess`: whether unlabelled rows would help, and by how much."""
