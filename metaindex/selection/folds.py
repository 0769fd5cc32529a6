"""Deals citations into the parts of a repeated cross-validation."""

import numpy as np

from metaindex.arrays import Array


def deal_parts(citations: int, repeats: int, folds: int, seed: int) -> Array:
    """For each repeat, the part that holds each citation out. Sizes differ by at most one."""
    random = np.random.default_rng(seed)
    return np.array([random.permutation(citations) % folds for _ in range(repeats)], np.uint8)
