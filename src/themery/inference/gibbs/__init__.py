"""The collapsed Gibbs sampler: `driver` is its loop, `chain` its state, and `fit` LDA's fit."""
