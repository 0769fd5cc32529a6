"""Cut-offs on the ranker's probabilities for precise, balanced and broad indexing."""

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix
from metaindex.methods.pairs import values_at

BALANCED = "balanced"
# Each point has the cut-off of best F at its beta.
BETAS = {"precise": 0.5, BALANCED: 1.0, "broad": 2.0}
STEPS = 200
# A rare heading tells a searcher more than a common one, so its cut-off is lower by this factor.
RARE_FACTOR, RARE_POSITIVES, COMMON_POSITIVES = 0.8, 3, 100


def fit_cutoffs(parts: list[tuple[Matrix, Matrix]], positives: Array) -> Arrays:
    """Each point's cut-off for every heading, from held-out (probabilities, labels) parts."""
    limits = np.log1p([RARE_POSITIVES, COMMON_POSITIVES])
    factors = np.interp(np.log1p(positives), limits, [RARE_FACTOR, 1])
    counts = np.zeros(2 * STEPS, np.int64)
    for scores, labels in parts:
        steps = np.minimum(scores.data / factors[scores.indices] * STEPS, STEPS - 1).astype(int)
        counts += np.bincount(2 * steps + values_at(scores, labels), minlength=2 * STEPS)
    wrong, right = counts.reshape(-1, 2)[::-1].cumsum(axis=0)[::-1].T
    gold = sum(labels.nnz for _, labels in parts)
    best = {}
    for point, beta in BETAS.items():
        f = right / np.maximum(right + wrong + beta**2 * gold, 1)
        ties = np.flatnonzero(f == f.max())
        best[point] = ties[len(ties) // 2] / STEPS
    in_order = sorted(best.values(), reverse=True)
    return {
        p: (cutoff * factors).astype(np.float32) for p, cutoff in zip(BETAS, in_order, strict=True)
    }
