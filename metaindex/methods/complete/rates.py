"""How often training citations gave a heading each subheading or a star, and kept each concept."""

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, pattern
from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, SUBHEADINGS
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.ranker.pairs import values_at

# A heading's own uses are blended with this many imagined ones at its branch's rate.
BRANCH_USES = 3


def count_rates(corpus: FoldedCorpus, rows: Array, lineage: Matrix) -> Arrays:
    """From the citations of `rows`, each for the parts that it is labelled for."""
    rates = {}
    for part in (SUBHEADINGS, MAJOR_TOPICS):
        given, is_labelled = corpus.complete_labels[part]
        own = rows[is_labelled[rows]]
        uses = _totals(corpus.labels[own])[:, None]
        counts = _totals(given[own]).reshape(len(uses), -1)
        branch = _branch_rates(counts, uses, pattern(lineage))
        blended = (counts + BRANCH_USES * branch) / np.maximum(uses + BRANCH_USES, 1)
        # Square roots keep the small rates apart in a byte.
        for name, values in (("own", blended), ("branch", branch)):
            rates[f"{part}.{name}"] = np.round(255 * np.sqrt(values.clip(0, 1))).astype(np.uint8)
        rates[f"{part}.uses"] = uses.ravel()
        rates[f"{part}.seen"] = counts > 0

    given, is_labelled = corpus.complete_labels[CONCEPTS]
    own = rows[is_labelled[rows]]
    given, matched = given[own], corpus.batch.take(own).concepts
    rates[f"{CONCEPTS}.uses"], rates[f"{CONCEPTS}.matched"] = _totals(given), _totals(matched)
    rates[f"{CONCEPTS}.confirmed"] = _totals(given, values_at(given, matched) > 0)
    return rates


def _totals(matrix: Matrix, weights: Array | None = None) -> Array:
    return np.bincount(matrix.indices, weights, matrix.shape[1]).astype(np.float32)


def _branch_rates(counts: Array, uses: Array, lineage: Matrix) -> Array:
    """The mean rate of the subtrees that hold a heading. A small one is nearer, so it counts for
    more, once it has uses enough to be trusted."""
    below, uses_below = lineage.T @ counts, lineage.T @ uses
    weights = uses_below / (uses_below + 20) ** 1.6
    rates = below / np.maximum(uses_below, 1)
    return lineage @ (weights * rates) / np.maximum(lineage @ weights, 1e-9)
