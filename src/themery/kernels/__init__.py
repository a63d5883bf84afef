"""The hot loops, compiled by Numba. They take plain arrays and check no bounds."""
