"""Folds, measures, significance tests and the mapping from headings to methods."""
