"""Text to words: a table of documents becomes a Corpus."""
