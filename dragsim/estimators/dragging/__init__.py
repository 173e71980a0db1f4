"""DR-SSL and dragging, and the paper's four methods on one learner."""
