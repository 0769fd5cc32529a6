"""Sums up a scoring, so that one night can be set beside another and beside training."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.model.indexer import Indexer

MILLION = 1_000_000
COMMONEST = 100


def count_batch(indexer: Indexer, citations: pa.Table, predicted: pa.Table) -> Counter[str]:
    """Counts that add up over batches. Those of single headings are named by their UIs."""
    common = predicted["ui"].filter(pc.is_in(predicted["ui"], _commonest(indexer)["ui"]))
    counts = Counter(dict(zip(*(c.to_pylist() for c in pc.value_counts(common).flatten()))))  # noqa: B905
    counts["headings"] = len(predicted)
    counts["without_headings"] = len(citations) - len(pc.unique(predicted["pmid"]))
    counts["without_abstract"] = int(
        (np.asarray(pc.binary_length(citations["abstract"])) == 0).sum()
    )
    counts["score_ppm"] = int((np.asarray(predicted["score"]) * MILLION).round().sum())
    return counts


def drift(indexer: Indexer, parts: Iterable[Counter[str]], citations: int) -> dict[str, int]:
    total = sum(parts, Counter[str]())
    common = _commonest(indexer)
    trained = np.asarray(common["positives"]) / indexer.manifest["citations"]
    now = np.array([total[ui] for ui in common["ui"].to_pylist()]) / citations
    return {name: total[name] for name in ("headings", "without_headings", "without_abstract")} | {
        "mean_score_ppm": total["score_ppm"] // max(total["headings"], 1),
        "heading_shift_ppm": round(MILLION * np.abs(now - trained).sum() / (trained.sum() or 1)),
    }


def _commonest(indexer: Indexer) -> pa.Table:
    order = np.argsort(-np.asarray(indexer.mapping["positives"]), kind="stable")
    return indexer.mapping.select(["ui", "positives"]).take(order[:COMMONEST])
