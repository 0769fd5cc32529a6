"""Judges stored predictions by the indexing that people have since given their citations."""

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, PARTS, SUBHEADINGS, TYPES
from metaindex.mesh.publication_types import PUBLICATION_TYPES
from metaindex.model.indexer import Indexer
from metaindex.pipeline.spark.tables import append, near, read
from metaindex.workspace.model_tables import AUDITS, PREDICTIONS
from metaindex.workspace.workspace import Workspace

STARRED = "filter(medline_headings, h -> contains(h, '*'))"
# For each part, the names that were predicted and the indexers' own. Null where either is unknown.
NAMED = {
    SUBHEADINGS: (
        "flatten(transform(p, h -> transform(h.subheadings, s -> h.name || '/' || s.name)))",
        "flatten(transform(transform(medline_headings, h -> split(replace(h, '*'), '/')),"
        " h -> transform(slice(h, 2, size(h)), s -> h[0] || '/' || s)))",
    ),
    MAJOR_TOPICS: (
        "if(get(p, 0).major IS NULL, NULL, filter(p, h -> h.major).name)",
        f"transform(nullif({STARRED}, array()), h -> split_part(replace(h, '*'), '/', 1))",
    ),
    TYPES: (
        "get(p, 0).publication_types.name",
        f"array_intersect(publication_types, array{tuple(t.name for t in PUBLICATION_TYPES)})",
    ),
    # A chemical that is a descriptor is among the headings too.
    CONCEPTS: (
        "get(p, 0).supplementary_concepts.name",
        "array_except(chemicals || coalesce(supplementary_concepts, array()), heading_names)",
    ),
}


def audit(
    workspace: Workspace, indexed: DataFrame, last: dict[str, Any], indexer: Indexer
) -> dict[str, int]:
    """Adds a row to `audits` for each of the citations, before its predictions are replaced."""
    predictions = read(workspace, PREDICTIONS).where(near(workspace, PREDICTIONS, indexed))
    predictions = predictions.join(indexed, "pmid", "left_semi")
    since = f"citations_version > {last['citations_version']}"
    if workspace.has(AUDITS):
        # A run that crashed may have judged some, and then replaced their predictions.
        indexed = indexed.join(read(workspace, AUDITS).where(since), "pmid", "left_anti")
    stored = predictions.groupBy("pmid").agg(
        sql.min("model").alias("model"), sql.collect_list(sql.struct("*")).alias("p")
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
        .selectExpr("*", "filter(p, h -> arrays_overlap(gold, array(h.ui, lower(h.name)))) AS hits")
        .selectExpr("*", "bigint(size(hits)) AS tp")
        .select(
            "citations_version",
            "pmid",
            sql.coalesce("model", sql.lit(last["model"])).alias("model"),
            "indexing_method",
            sql.array_sort("p.ui").alias("predicted"),
            "tp",
            sql.expr("size(p) - tp AS fp"),
            sql.expr("size(gold) - tp AS fn"),
            *(_outcome(*NAMED[part]).alias(part) for part in PARTS),
            sql.array_sort("hits.ui").alias("accepted"),
        )
    )
    append(workspace, AUDITS, rows.repartition(1))
    sums = [f"coalesce(sum({name}), 0) AS audit_{name}" for name in ("tp", "fp", "fn")]
    sums += [
        f"coalesce(sum({part}.{name}), 0) AS audit_{part}_{name}"
        for part in (indexer.completer.parts if indexer.completer else ())
        for name in ("tp", "fp", "fn")
    ]
    judged = read(workspace, AUDITS).where(since)
    return judged.selectExpr("count(*) AS audited", *sums).collect()[0].asDict()


def _outcome(predicted: str, gold: str) -> Column:
    given, wanted = sql.expr(predicted), sql.expr(gold)
    sets = (
        sql.array_intersect(given, wanted),
        sql.array_except(given, wanted),
        sql.array_except(wanted, given),
    )
    counts = (
        sql.size(own).cast("long").alias(name)
        for own, name in zip(sets, ("tp", "fp", "fn"), strict=True)
    )
    return sql.when(given.isNotNull() & wanted.isNotNull(), sql.struct(*counts))
