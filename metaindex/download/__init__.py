"""Fetches NLM's files."""
