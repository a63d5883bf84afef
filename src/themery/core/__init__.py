"""The types that every other package shares. Nothing here loads Numba."""
