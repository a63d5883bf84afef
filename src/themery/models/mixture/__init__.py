"""The mixture of unigrams."""
