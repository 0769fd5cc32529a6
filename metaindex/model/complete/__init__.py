"""Applies, explains and measures the second stage."""
