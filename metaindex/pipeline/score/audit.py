"""Judges stored predictions by the indexing that people have since given their citations."""

from typing import Any

import pyarrow as pa
from pyspark.sql import functions as sql

from metaindex.model.indexer import Indexer
from metaindex.pipeline.score.changes import INDEXED
from metaindex.pipeline.spark.commits import Edit
from metaindex.pipeline.spark.lookup import Wanted, find_rows
from metaindex.pipeline.spark.tasks import frame_of
from metaindex.workspace.model_tables import AUDITS, PREDICTIONS
from metaindex.workspace.tables import DataFile

JUDGED = pa.schema([PREDICTIONS.arrow_schema.field(n) for n in ("pmid", "ui", "name", "model")])


def audit(
    predictions: Edit, files: list[DataFile], last: dict[str, Any], indexer: Indexer, scratch: str
) -> dict[str, int]:
    """Adds a row to `audits` for each citation in `files`, before its predictions are replaced."""
    workspace, indexed = predictions.workspace, frame_of(files, INDEXED)
    found = find_rows({PREDICTIONS: Wanted(predictions.files, JUDGED.names[1:])}, files, scratch)
    since = f"citations_version > {last['citations_version']}"
    if workspace.has(AUDITS):
        # A run that crashed may have judged some, and then replaced their predictions.
        indexed = indexed.join(workspace.read(AUDITS).where(since), "pmid", "left_anti")
    stored = (
        frame_of(found[PREDICTIONS], JUDGED)
        .groupBy("pmid")
        .agg(sql.min("model").alias("model"), sql.collect_list(sql.struct("ui", "name")).alias("p"))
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
    workspace.append(AUDITS, rows.repartition(1))
    sums = [f"coalesce(sum({name}), 0) AS audit_{name}" for name in ("tp", "fp", "fn")]
    judged = workspace.read(AUDITS).where(since)
    return judged.selectExpr("count(*) AS audited", *sums).collect()[0].asDict()
