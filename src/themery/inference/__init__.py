"""What the models share: finding documents' topics, the Gibbs sampler and the E-step."""
