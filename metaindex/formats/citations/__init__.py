"""The citation record, and a reader for each format that citations come in."""
