"""`infer`, with a file for each of its questions: means, quantiles and models."""
