"""Loads and unloads files of citations and MeSH."""
