"""What topics' shares and words say about time, groups and covariates, with intervals."""
