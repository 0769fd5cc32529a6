"""Reads biomarker statuses from a patient's findings and from documents, and compares them."""
