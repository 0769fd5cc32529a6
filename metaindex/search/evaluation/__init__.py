"""Scores runs against TREC's judgments, and plots them."""
