"""The default method: candidate headings, the evidence for each, and their probabilities."""
