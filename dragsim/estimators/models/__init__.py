"""Working models, cross-fitting, kernels, and the handling of users' estimators."""
