"""Suggested headings: their writers, and readers of predictions made elsewhere."""
