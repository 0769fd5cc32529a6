"""Indexers' decisions on suggested headings: what a review is, and where it is kept."""
