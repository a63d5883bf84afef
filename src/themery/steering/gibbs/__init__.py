"""What each edit does to a model that Gibbs sampling fitted."""
