"""Inputs whose rows are the documents: reading them, joining them and choosing rows."""
