"""Turns a patient into a query tree that either engine can run."""
