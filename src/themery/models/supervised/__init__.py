"""Supervised LDA, and what all models with a response share."""
