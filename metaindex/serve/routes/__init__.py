"""The addresses that the service answers, and the shapes of their requests."""
