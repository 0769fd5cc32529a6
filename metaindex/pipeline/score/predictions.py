"""Scores citations on the executors, and writes their rows of `predictions`."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from metaindex.formats.results.arrow_types import INDEXING
from metaindex.model.columns import indexing_column
from metaindex.pipeline.score.apply import map_citations, shipped_model
from metaindex.pipeline.spark import tables
from metaindex.workspace.model_tables import PREDICTIONS
from metaindex.workspace.opening import Opened
from metaindex.workspace.workspace import Workspace

TRACED = ("pmid", "source_file", "text_hash")
SCORED = pa.schema(
    [
        *map(PREDICTIONS.arrow_schema.field, TRACED),
        ("has_abstract", pa.bool_()),
        *INDEXING,
    ]
)
# The columns of `predictions` that its checksum covers.
CHECKED = ("ui", "name", "score", "method", "medline")
# A citation's row with no UI deletes its headings that were not assigned again. Were `ui` tested
# for equality, the join would scatter each citation's rows over many files.
MATCHES = (
    "stored.pmid = new.pmid AND"
    " if(new.ui IS NULL, NOT array_contains(new.assigned, stored.ui), stored.ui = new.ui)"
)


def predict(opened: Opened, point: str, citations: DataFrame, count: int) -> DataFrame:
    """A row for each citation, laid out as SCORED."""
    load = shipped_model(opened.path, opened.imports)
    controls = opened.indexer.sieve.controls

    def work(batches: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
        indexer = load().with_controls(controls)
        for batch in batches:
            indexing = indexing_column(indexer, batch, point).flatten()
            found = [pc.not_equal(batch["abstract"], ""), *indexing]
            yield from pa.table([*batch.select(TRACED).columns, *found], schema=SCORED).to_batches()

    return map_citations(citations, count, work, SCORED)


def checksum(headings: Column) -> Column:
    """Of a citation's predictions, given as an array of structs in any order."""
    checked = sql.transform(headings, lambda row: sql.xxhash64(*(row[name] for name in CHECKED)))
    return sql.xxhash64(sql.array_sort(checked))


def write_predictions(
    workspace: Workspace, scored: DataFrame, model: str, stale: DataFrame | None, count: int
) -> None:
    """Replaces those of the `stale` PMIDs, or with None all, in one commit."""
    rows = scored.withColumn("checksum", checksum(sql.col("headings")))
    rows = rows.select("*", sql.lit(model).alias("model"), sql.inline("headings"))
    rows, stored = rows.select(PREDICTIONS.names), tables.read(workspace, PREDICTIONS)
    if stale is None and set(stored.columns) == set(PREDICTIONS.names):
        tables.replace(workspace, PREDICTIONS, rows)
        return
    # MERGE keeps what users have put in columns of their own.
    nearby = "true" if stale is None else tables.near(workspace, PREDICTIONS, stale, "stored.pmid")
    stale = stored.select("pmid").distinct() if stale is None else stale.select("pmid")
    assigned = sql.expr("coalesce(headings.ui, array()) AS assigned")
    leftovers = stale.join(scored, "pmid", "left").select("pmid", assigned)
    changes = rows.unionByName(leftovers, allowMissingColumns=True)
    changes = changes.withColumn(tables.REMOVED, sql.isnull("ui"))
    tables.merge(workspace, PREDICTIONS, changes, f"{MATCHES} AND ({nearby})", count)
