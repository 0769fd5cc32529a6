"""Measures a model against indexed citations: tallies, their summary, and comparisons."""
