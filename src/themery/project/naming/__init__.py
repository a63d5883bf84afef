"""Naming many topics at once: from their documents, from a table, or by a language model."""
