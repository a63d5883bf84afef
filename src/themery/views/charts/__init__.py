"""Charts, each kept with its numbers."""
