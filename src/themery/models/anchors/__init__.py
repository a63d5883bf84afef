"""Topics from anchor words, in one language or several."""
