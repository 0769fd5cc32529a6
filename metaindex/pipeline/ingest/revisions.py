"""Brings `citations` in line with the records of the loaded files.

`revisions` has a narrow row for each record and deletion notice, and `earlier_versions` the text of
each record that is not live. So a late file revives nothing, and unloading one brings back what it
replaced. All is decided on the narrow rows; text is read only where a citation changes.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

from metaindex.formats.citations.record import LABEL_FIELDS
from metaindex.pipeline.ingest.keys import with_keys
from metaindex.pipeline.ingest.precedence import standing
from metaindex.pipeline.ingest.staging import hashed
from metaindex.pipeline.spark import tables
from metaindex.pipeline.spark.tasks import saved
from metaindex.workspace.nlm_files import FILES_A_YEAR, FileRow, baseline_year
from metaindex.workspace.tables import CITATIONS, CONTENT, EARLIER_VERSIONS, INDEXING, REVISIONS
from metaindex.workspace.workspace import Workspace

TEXT_KEY = ["pmid", "content_hash"]


@dataclass
class Change:
    """Files that stay loaded, that are unloaded, and that are new, as rows of `files`."""

    kept: Sequence[FileRow]
    withdrawn: Sequence[FileRow]
    added: Sequence[FileRow] = ()


def revisions_of(workspace: Workspace, files: Sequence[FileRow]) -> DataFrame:
    """A row counts only while `files` lists its file. Format 1's rows name their load alone."""
    places = {f"{row['load']} {row['file']}" for row in files} | {str(r["load"]) for r in files}
    place = sql.concat_ws(" ", "load", "file")
    return tables.read(workspace, REVISIONS).where(place.isin(sorted(places)))


def revise(workspace: Workspace, change: Change, staged: DataFrame, scratch: str) -> Counter[str]:
    """`staged` has the added files' good rows. Counts citations `added`, `revised`, `deleted`."""
    stored, remembered = tables.read(workspace, CITATIONS), revisions_of(workspace, change.kept)
    reopened = revisions_of(workspace, change.withdrawn).select("pmid")
    if any(file["unkeyed"] for file in change.added):
        leaving = reopened.join(remembered, "pmid", "left_anti")
        staged, _ = saved(with_keys(staged, stored.join(leaving, "pmid", "left_anti")), scratch)
    # Once a baseline is whole, NLM's records from the years before it no longer count.
    before = baseline_year([*change.kept, *change.withdrawn])
    now = baseline_year([*change.kept, *change.added])
    if before != now:
        reopened = reopened.union(remembered.where(_is_before(max(before, now))).select("pmid"))
    contested, seen = saved(_contested(staged, remembered, reopened, stored, now), scratch)
    new = staged.where("content_hash IS NOT NULL").select(CITATIONS.names)
    totals = Counter(added=sum(file["records"] for file in change.added))
    if seen["rows"]:
        changes, totals = _settle(workspace, contested, new, totals, scratch)
        new = new.join(contested, "pmid", "left_anti").withColumn(tables.REMOVED, sql.lit(False))
        new = new.unionByName(changes)
    if totals["revised"] or totals["deleted"]:
        tables.merge(workspace, CITATIONS, new, "stored.pmid = new.pmid", totals.total())
    elif totals["added"] or not workspace.has(CITATIONS):
        tables.append(workspace, CITATIONS, new.drop(tables.REMOVED).sortWithinPartitions("pmid"))
    if change.added:
        # A run that crashed may have left rows under this load's number.
        own = f"load >= {change.added[0]['load']}"
        tables.replace(workspace, REVISIONS, staged.select(REVISIONS.names), own)
    return totals


def _is_before(year: int) -> Column:
    return sql.col("nlm_number").between(1, year * FILES_A_YEAR - 1)


def _contested(
    staged: DataFrame, remembered: DataFrame, reopened: DataFrame, stored: DataFrame, baseline: int
) -> DataFrame:
    """The PMIDs with more to them than one new record, which few in a baseline are.

    Each has its `stored` hash, and the hashes of the records that are `wanted`, best first.
    """
    is_stale = sql.col("content_hash").isNotNull() & _is_before(baseline)
    new = staged.select(REVISIONS.names)
    touched = new.select("pmid").union(reopened)
    known, held = (
        rows.join(touched, "pmid", "left_semi")
        for rows in (remembered.select(REVISIONS.names), stored.select(TEXT_KEY))
    )
    is_plain = sql.col("content_hash").isNotNull() & ~is_stale
    mentions = new.select("pmid", is_plain.alias("is_plain"))
    for others in (known, held.selectExpr("pmid", "content_hash AS stored"), reopened):
        mentions = mentions.unionByName(others, allowMissingColumns=True)
    keys = mentions.groupBy("pmid").agg(
        sql.max("stored").alias("stored"),
        (sql.count("*") == sql.count_if("is_plain")).alias("is_new"),
        sql.count("*").alias("mentions"),
    )
    keys = keys.where("mentions > 1 OR NOT is_new")
    records = new.union(known).join(keys, "pmid", "left_semi").where(~is_stale)
    records = records.withColumn("deleted", sql.isnull("content_hash"))
    ranked = standing(records.repartition("pmid"), ["pmid"])
    # NLM sends a record whole. Other files may each have a part of it.
    best = sql.max("nlm_number").over(Window.partitionBy("pmid"))
    ranked = ranked.withColumn("best", best).where("precedence = 1 OR best = 0")
    in_order = sql.array_sort(sql.collect_list(sql.struct("precedence", "content_hash")))
    wanted = ranked.groupBy("pmid").agg(
        sql.array_distinct(in_order["content_hash"]).alias("wanted")
    )
    return keys.select("pmid", "stored").join(wanted, "pmid", "left")


def _settle(
    workspace: Workspace,
    contested: DataFrame,
    staged: DataFrame,
    all_new: Counter[str],
    scratch: str,
) -> tuple[DataFrame, Counter[str]]:
    """The changes to `citations`, once every text that will not be live is safe."""
    differing = contested.where("NOT wanted <=> if(stored IS NULL, NULL, array(stored))")
    earlier = tables.read(workspace, EARLIER_VERSIONS).select(CITATIONS.names)
    stored = tables.read(workspace, CITATIONS).select(CITATIONS.names)
    texts = staged.join(contested, "pmid", "left_semi").withColumn("origin", sql.lit(0))
    for origin, rows in enumerate((stored, earlier), 1):
        found = rows.join(differing, "pmid", "left_semi")
        texts = texts.unionByName(found.withColumn("origin", sql.lit(origin)))
    texts, read = saved(texts, scratch, staged=sql.count_if(sql.col("origin") == 0))
    outcome = differing.join(_blended(differing, texts), "pmid", "left")
    is_gone, is_new = sql.isnull("content_hash"), sql.isnull("stored")
    changes, counts = saved(
        outcome.where("NOT content_hash <=> stored"),
        scratch,
        added=sql.count_if(is_new),
        revised=sql.count_if(~is_new & ~is_gone),
        deleted=sql.count_if(is_gone),
    )
    unchanged = contested.join(changes, "pmid", "left_anti").select("pmid", "stored")
    live = changes.select(TEXT_KEY).union(unchanged)
    hidden = texts.where("origin < 2").join(live.union(earlier.select(TEXT_KEY)), TEXT_KEY, "anti")
    hidden, kept = saved(_first_of_each(hidden).select(CITATIONS.names), scratch)
    if kept["rows"]:
        tables.append(workspace, EARLIER_VERSIONS, hidden)
    totals = Counter({name: counts[name] for name in ("added", "revised", "deleted")})
    totals["added"] += all_new["added"] - read["staged"]
    return changes.select(*CITATIONS.names, is_gone.alias(tables.REMOVED)), totals


def _first_of_each(texts: DataFrame) -> DataFrame:
    first = Window.partitionBy(TEXT_KEY).orderBy("origin", sql.desc("source_file"))
    return texts.withColumn("number", sql.row_number().over(first)).where("number = 1")


def _blended(differing: DataFrame, texts: DataFrame) -> DataFrame:
    """Each field from the best of the wanted records that has it."""
    wanted = differing.select("pmid", sql.posexplode("wanted").alias("place", "content_hash"))
    found = wanted.join(_first_of_each(texts), TEXT_KEY, "inner")
    # A text is lost only if somebody edited its row, so the edited row takes its place.
    lost = wanted.join(texts, TEXT_KEY, "left_anti").drop("content_hash")
    edited = lost.join(texts.where("origin = 1"), "pmid", "inner")
    parts = found.unionByName(edited, allowMissingColumns=True)

    def best(name: str) -> Column:
        # The fields of one indexing belong together.
        judged = "heading_names" if name in INDEXING else name
        kind = CITATIONS.arrow_schema.field(judged).type
        size = sql.size if pa.types.is_list(kind) else sql.length
        lack = sql.when(sql.isnull(judged), 2).when(size(judged) == 0, 1).otherwise(0)
        return sql.min_by(name, sql.struct(lack, "place"))

    # A machine's subheadings, types and concepts must not fill the gaps in a person's indexing.
    parts = parts.withColumn("method", best("indexing_method").over(Window.partitionBy("pmid")))
    is_alike = sql.col("method") == sql.col("indexing_method")
    parts = parts.withColumns({name: sql.when(is_alike, sql.col(name)) for name in LABEL_FIELDS})
    fields = (best(name).alias(name) for name in (*CONTENT, "source_file"))
    return hashed(parts.groupBy("pmid").agg(*fields))
