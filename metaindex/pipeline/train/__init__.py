"""Trains a model on the executors, and publishes it."""
