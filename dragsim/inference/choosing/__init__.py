"""`choose`: which rows to label next."""
