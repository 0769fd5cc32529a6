"""Whether scores are probabilities: of those that score about 0.3, are three in ten right?"""

from typing import Any

import numpy as np

from metaindex.arrays import Array, Matrix
from metaindex.methods.ranker.pairs import values_at
from metaindex.selection.measures import ratio

SCORE_BINS = 100
# Candidates below this are nearly all wrong and said to be, which would flatter the error.
LEAST_CALIBRATED, CALIBRATION_BINS = 0.05, 20


def by_group(groups: Array, size: int, *values: Array) -> Array:
    """A row for each group: its number of members, then the sum of each of `values`."""
    return np.column_stack([np.bincount(groups, own, size) for own in (None, *values)])


def binned_scores(scores: Matrix, labels: Matrix) -> Array:
    """For each bin: how many scores fall in it, how many of those are right, and their sum."""
    bins = np.minimum(scores.data * SCORE_BINS, SCORE_BINS - 1).astype(int)
    return by_group(bins, SCORE_BINS, values_at(scores, labels), scores.data)


def calibration(scores: Array) -> dict[str, Any]:
    binned = scores.reshape(CALIBRATION_BINS, -1, 3).sum(axis=1)
    binned = binned[round(LEAST_CALIBRATED * CALIBRATION_BINS) :]
    pairs, right, predicted = binned[binned[:, 0] > 0].T
    return {
        "error": float(ratio(np.abs(right - predicted).sum(), pairs.sum())),
        "bins": [
            {"predicted": total / count, "observed": hits / count, "pairs": int(count)}
            for count, hits, total in zip(pairs, right, predicted, strict=True)
        ],
    }
