"""The correlated topic model, with covariates."""
