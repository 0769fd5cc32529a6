"""Learned weights and priors, and the passages that show why a document ranks."""
