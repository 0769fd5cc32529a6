"""Keeps `predictions` in line with `citations`."""
