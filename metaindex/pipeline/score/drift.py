"""Sums up a scoring, so that one night can be set beside another and beside training."""

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.model.indexer import Indexer

MILLION = 1_000_000
COMMONEST = 100


def drift(indexer: Indexer, scored: DataFrame, citations: int) -> dict[str, int]:
    """`scored` has a row for each citation."""
    # A citation with no headings gives one row, with no UI.
    rows = scored.select(
        "has_abstract", "flag", sql.posexplode_outer("headings").alias("place", "heading")
    )
    sums = rows.groupBy("heading.ui").agg(
        sql.count("*").alias("rows"),
        sql.sum(sql.round(sql.col("heading.score") * MILLION)).alias("ppm"),
        sql.expr("count_if(NOT has_abstract AND nvl(place, 0) = 0) AS bare"),
        sql.expr("count_if(flag IS NOT NULL AND nvl(place, 0) = 0) AS flagged"),
    )
    by_ui = sums.collect()
    counts = {row["ui"]: row["rows"] for row in by_ui}
    without, headings = counts.pop(None, 0), sum(counts.values())
    positives = np.asarray(indexer.mapping["positives"])
    common = np.argsort(-positives, kind="stable")[:COMMONEST]
    trained = positives[common] / indexer.manifest["citations"]
    uis = indexer.mapping["ui"].take(common).to_pylist()
    now = np.array([counts.get(ui, 0) for ui in uis]) / citations
    return {
        "headings": headings,
        "without_headings": without,
        "without_abstract": sum(row["bare"] for row in by_ui),
        "flagged": sum(row["flagged"] for row in by_ui),
        "mean_score_ppm": int(sum(row["ppm"] or 0 for row in by_ui)) // max(headings, 1),
        "heading_shift_ppm": round(MILLION * np.abs(now - trained).sum() / (trained.sum() or 1)),
    }
