"""The estimators of the paper and of the lecture, in the form that scikit-learn expects."""
