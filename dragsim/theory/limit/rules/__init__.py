"""What is done to an estimate: the paper's threshold, the other built-in rules, and users' own."""
