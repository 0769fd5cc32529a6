"""Numba building blocks that several methods share."""
