"""One reader or writer per outside format: bytes in, Arrow batches out."""
