"""Choosing documents to label, and spreading the labels."""
