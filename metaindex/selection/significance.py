"""Randomisation tests for many headings at once, and control of false discoveries."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
from scipy import special

from metaindex.arrays import Array, offsets, row_numbers, spans

# With no more ways than this to split the values, all are tried; otherwise this many, at random.
SPLITS = 20_000
TOLERANCE = 1e-9
ROWS_AT_ONCE = 256


def two_sample_p(challenger: Array, default: Array, seed: int = 0) -> Array:
    """One-sided p-values that each row of `challenger` has the higher mean. NaN is no value.

    Among splits of the same values, the t statistic rises with the first group's sum. So the test
    of all headings is one product with a matrix of splits.
    """
    sizes = np.column_stack([np.isfinite(sample).sum(axis=1) for sample in (challenger, default)])
    p_values = np.ones(len(sizes))
    for first, second in np.unique(sizes[sizes.min(axis=1) > 0], axis=0).tolist():
        splits = _splits(first, second, seed)
        alike = np.flatnonzero((sizes == (first, second)).all(axis=1))
        for rows in np.array_split(alike, len(alike) // ROWS_AT_ONCE + 1):
            both = np.hstack([challenger[rows], default[rows]])
            values = both[np.isfinite(both)].reshape(len(rows), first + second)
            observed = values[:, :first].sum(axis=1, keepdims=True)
            p_values[rows] = (values @ splits >= observed - TOLERANCE).mean(axis=1)
    return p_values


@cache
def _splits(first: int, second: int, seed: int) -> Array:
    """A column for each split, marking the first group. The observed split is among them."""
    size = first + second
    if comb(size, first) <= SPLITS:
        members = np.array(list(combinations(range(size), first)))
    else:
        shuffled = np.random.default_rng(seed).random((SPLITS, size)).argsort(axis=1)
        members = np.vstack([np.arange(first), shuffled[1:, :first]])
    splits = np.zeros((len(members), size))
    np.put_along_axis(splits, members, 1, axis=1)
    return splits.T


def paired_p(gains: Array, losses: Array, worth: Array) -> Array:
    """Exact one-sided p-values, swapping two methods' answers on each citation where they differ.

    Each argument has two columns: for positive citations, and for negative ones. `gains` counts
    those that only the challenger got right, `losses` those that only the default did, and
    `worth` is what one such citation adds to the measure.
    """
    differing = gains + losses
    observed = (gains * worth).sum(axis=1)
    # Sum over how many of the positives fall to the challenger; the negatives are a binomial tail.
    tests = row_numbers(offsets(differing[:, 0] + 1))
    won = spans(np.zeros(len(gains), int), differing[:, 0] + 1)
    positives, negatives = differing[tests].T
    ways = -special.betaln(won + 1, positives - won + 1) - np.log(positives + 1)
    short = observed[tests] - won * worth[tests, 0]
    needed = np.ceil(short / np.maximum(worth[tests, 1], 1e-12 * worth[tests, 0]) - 1e-6)
    needed = np.clip(needed, 0, negatives + 1)
    tail = special.betainc(np.maximum(needed, 1), np.maximum(negatives - needed + 1, 1), 0.5)
    tail = np.select([needed == 0, needed > negatives], [1, 0], tail)
    return np.minimum(np.bincount(tests, np.exp(ways - positives * np.log(2)) * tail), 1)


def discoveries(p_values: Array, rate: float) -> Array:
    """Benjamini and Hochberg's step-up rule: which tests to accept at a false-discovery rate."""
    ordered = np.sort(p_values)
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return p_values <= passing.max(initial=-1)
