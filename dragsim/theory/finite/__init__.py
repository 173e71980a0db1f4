"""The real procedure on simulated data, at finite n."""
