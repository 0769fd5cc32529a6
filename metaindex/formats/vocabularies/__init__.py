"""Readers of MeSH, and of the gene and disease vocabularies that search uses."""
