"""m̂ = E[y | all columns], with a prediction for each labelled row that has not seen its target."""
