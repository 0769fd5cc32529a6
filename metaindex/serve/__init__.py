"""The HTTP service and its review page. Needs the `serve` extra."""
