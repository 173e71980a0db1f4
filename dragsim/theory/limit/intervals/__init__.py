"""The predictors' sampling distributions, and the coverage of intervals around them."""
