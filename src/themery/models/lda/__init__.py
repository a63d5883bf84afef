"""Latent Dirichlet allocation, by Gibbs sampling or variational Bayes."""
