"""Topics that several languages share, by Gibbs sampling."""
