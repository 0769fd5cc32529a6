"""Builds and stores the search index."""
