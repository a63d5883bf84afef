"""The collapsed Gibbs sampler. `driver` is its loop, and `chain` is one Markov chain."""
