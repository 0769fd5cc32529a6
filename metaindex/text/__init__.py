"""Tokens, term matching and feature matrices."""
