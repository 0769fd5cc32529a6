"""Judges stored predictions by the indexing that people have since given their citations."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.model.indexer import Indexer
from metaindex.pipeline.spark.tables import append, read
from metaindex.workspace.model_tables import AUDITS, PREDICTIONS
from metaindex.workspace.workspace import Workspace


def audit(
    workspace: Workspace, indexed: DataFrame, last: dict[str, Any], indexer: Indexer
) -> dict[str, int]:
    """Adds a row to `audits` for each of the citations, before its predictions are replaced."""
    predictions = read(workspace, PREDICTIONS).join(indexed, "pmid", "left_semi")
    since = f"citations_version > {last['citations_version']}"
    if workspace.has(AUDITS):
        # A run that crashed may have judged some, and then replaced their predictions.
        indexed = indexed.join(read(workspace, AUDITS).where(since), "pmid", "left_anti")
    stored = predictions.groupBy("pmid").agg(
        sql.min("model").alias("model"), sql.collect_list(sql.struct("ui", "name")).alias("p")
    )
    gold = sql.expr(
        "array_distinct(zip_with(heading_uis, heading_names,"
        " (ui, name) -> if(ui = '', lower(name), ui)))"
    )
    if indexer.manifest.get("listed"):
        # A model of chosen headings has not missed the others.
        keys = [*indexer.mapping["ui"].to_pylist(), *indexer.mapping["name"].to_pylist()]
        gold = sql.array_intersect(gold, sql.lit([*keys, *map(str.lower, keys)]))
    rows = (
        indexed.join(stored, "pmid", "left")
        .withColumns({"gold": gold, "p": sql.expr("coalesce(p, array())")})
        .selectExpr(
            "*",
            "bigint(size(filter(p, h -> arrays_overlap(gold, array(h.ui, lower(h.name)))))) AS tp",
        )
        .select(
            "citations_version",
            "pmid",
            sql.coalesce("model", sql.lit(last["model"])).alias("model"),
            "indexing_method",
            sql.array_sort("p.ui").alias("predicted"),
            "tp",
            sql.expr("size(p) - tp AS fp"),
            sql.expr("size(gold) - tp AS fn"),
        )
    )
    append(workspace, AUDITS, rows.repartition(1))
    sums = [f"coalesce(sum({name}), 0) AS audit_{name}" for name in ("tp", "fp", "fn")]
    judged = read(workspace, AUDITS).where(since)
    return judged.selectExpr("count(*) AS audited", *sums).collect()[0].asDict()
