"""One number for a whole curve of MSE, and the settings that make it least."""
