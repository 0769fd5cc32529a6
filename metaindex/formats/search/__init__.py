"""Readers of what search indexes and is judged on: trials, abstracts, topics and runs."""
