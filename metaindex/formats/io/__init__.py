"""Bytes, lines, rows and archives: what the readers and writers of every format build on."""
