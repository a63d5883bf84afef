"""Supervised hierarchical LDA."""
