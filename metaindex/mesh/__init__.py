"""The vocabulary, its tree, check tags and indexing policy."""
