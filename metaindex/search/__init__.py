"""Precision-medicine retrieval: articles and trials for a cancer patient."""
