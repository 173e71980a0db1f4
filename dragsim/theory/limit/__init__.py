"""The limit experiment: an estimate Z ~ N(b, v) is kept only if it passes a threshold."""
