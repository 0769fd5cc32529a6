"""What pruning a model has cost."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from metaindex.arrays import pattern
from metaindex.model.evaluation.comparison import SIDES, Comparer
from metaindex.model.evaluation.tally import Tally
from metaindex.model.indexer import Indexer


def cost_of(pruned: Indexer, whole: Indexer, tables: Iterable[pa.Table]) -> dict[str, Any]:
    """How far the two agree on these citations; and each one's micro-F on any that are indexed
    and that they did not learn from."""
    comparer, tally = Comparer(pruned, whole), Tally()
    citations = shared = assigned = 0
    for table in tables:
        ours, theirs = (pattern(model.predict(table).scores, bool) for model in (pruned, whole))
        citations += len(table)
        shared, assigned = shared + ours.multiply(theirs).nnz, assigned + ours.nnz + theirs.nnz
        tally += comparer.tally(table)
    cost: dict[str, Any] = {
        "citations": citations,
        "agreement": 2 * shared / assigned if assigned else 1.0,
    }
    if not tally.counts:
        return cost
    compared = comparer.summarize(tally)
    after, before = (compared[side]["micro_f"] for side in SIDES)
    return cost | {"judged": compared["citations"], "micro_f": after, "whole_micro_f": before}
