"""Assigns MeSH headings to MEDLINE citations."""
