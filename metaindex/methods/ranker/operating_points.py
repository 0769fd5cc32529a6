"""Cut-offs on the ranker's probabilities for precise, balanced and broad indexing."""

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, keep_columns
from metaindex.methods.ranker.pairs import values_at

# The method that has operating points, with those that revise it.
RANKER = "ranker"
# In its model, the check tags that bring another; and the method of a tag that is so brought.
IMPLICATIONS, BY_POLICY = "implications", "policy"
BALANCED, BROAD = "balanced", "broad"
# Each point has the cut-off of best F at its beta.
BETAS = {"precise": 0.5, BALANCED: 1.0, BROAD: 2.0}
STEPS = 200
# F is flat near its peak, so the middle of all that come this close is steadier than the best.
PLATEAU = 0.001
# A rare heading tells a searcher more than a common one, so its cut-off is lower by this factor.
RARE_FACTOR, RARE_POSITIVES, COMMON_POSITIVES = 0.85, 3, 100

HeldOut = list[tuple[Matrix, Matrix]]


def fit_cutoffs(parts: HeldOut, positives: Array, check_tags: Array) -> Arrays:
    """Each point's cut-off for every heading, from held-out (probabilities, labels) parts.

    Check tags are reviewed and reported as a group, so they share a cut-off fitted to them.
    """
    limits = np.log1p([RARE_POSITIVES, COMMON_POSITIVES])
    factors = np.interp(np.log1p(positives), limits, [RARE_FACTOR, 1]).astype(np.float32)
    cutoffs = np.outer(best_cutoffs(parts, factors), factors)
    tagged = [(keep_columns(s, check_tags), keep_columns(y, check_tags)) for s, y in parts]
    if any(labels.nnz for _, labels in tagged):
        cutoffs[:, check_tags] = best_cutoffs(tagged, np.ones_like(factors))[:, None]
    return dict(zip(BETAS, cutoffs.astype(np.float32), strict=True))


def best_cutoffs(parts: HeldOut, factors: Array) -> Array:
    counts = np.zeros(2 * STEPS, np.int64)
    for scores, labels in parts:
        steps = np.minimum(scores.data / factors[scores.indices] * STEPS, STEPS - 1).astype(int)
        counts += np.bincount(2 * steps + values_at(scores, labels), minlength=2 * STEPS)
    wrong, right = counts.reshape(-1, 2)[::-1].cumsum(axis=0)[::-1].T
    gold = sum(labels.nnz for _, labels in parts)
    best = []
    for beta in BETAS.values():
        f = right / np.maximum(right + wrong + beta**2 * gold, 1)
        ties = np.flatnonzero(f >= f.max() - PLATEAU)
        best.append(ties[len(ties) // 2] / STEPS)
    return np.sort(best)[::-1]
