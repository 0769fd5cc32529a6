"""A mapping with its fitted methods: train, save, load, index, explain, evaluate."""
