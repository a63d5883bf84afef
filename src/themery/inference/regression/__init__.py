"""Regressions of topics' shares on metadata, with clustered errors."""
