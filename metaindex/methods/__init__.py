"""One file per indexing method, behind the protocol in `base`."""
