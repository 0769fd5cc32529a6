"""Brings `citations` in line with the records of the loaded files.

`revisions` has a narrow row for each record and deletion notice, and `earlier_versions` the text of
each record that is not live. So a late file revives nothing, and unloading one brings back what it
replaced. All is decided on the narrow rows; text is read only where a citation changes.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

from metaindex.formats.citations.record import AUTOMATED, LABEL_FIELDS
from metaindex.pipeline.ingest.keys import with_keys
from metaindex.pipeline.ingest.precedence import ranked
from metaindex.pipeline.ingest.staging import hashed
from metaindex.pipeline.spark import tables
from metaindex.pipeline.spark.tasks import saved
from metaindex.workspace.nlm_files import FILES_A_YEAR, FileRow, baseline_year
from metaindex.workspace.tables import CITATIONS, CONTENT, EARLIER_VERSIONS, INDEXING, REVISIONS
from metaindex.workspace.workspace import Workspace

# Where a text was found. Of equal texts, the first is used.
STAGED, STORED, EARLIER = range(3)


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
    contested = _contested(staged, remembered, reopened, stored, now)
    contested, seen = saved(contested, scratch, recalls=sql.count_if("recalls"))
    new = staged.where("content_hash IS NOT NULL").select(CITATIONS.names)
    totals = Counter(added=sum(file["records"] for file in change.added))
    if seen["rows"]:
        changes = _settle(workspace, contested, seen["recalls"], new, totals, scratch)
        new = new.join(contested, "pmid", "left_anti").withColumn(tables.REMOVED, sql.lit(False))
        new = new.unionByName(changes)
    if totals["revised"] or totals["deleted"]:
        tables.merge(workspace, CITATIONS, new, "stored.pmid = new.pmid", totals.total())
    elif totals["added"] or not workspace.has(CITATIONS):
        # NLM's files come in PMID order.
        is_ordered = all(file["nlm_number"] for file in change.added)
        new = new if is_ordered else new.sortWithinPartitions("pmid")
        tables.append(workspace, CITATIONS, new.drop(tables.REMOVED))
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
    It `recalls` if one of those is neither staged nor live.
    """
    is_notice = sql.isnull("content_hash")
    is_stale = ~is_notice & _is_before(baseline)
    touched = staged.select("pmid").union(reopened)
    others = remembered.select(REVISIONS.names).unionByName(
        stored.selectExpr("pmid", "content_hash AS stored"), allowMissingColumns=True
    )
    mentions = staged.select(*REVISIONS.names, (~is_notice & ~is_stale).alias("is_new"))
    for more in (others.join(touched, "pmid", "left_semi"), reopened):
        mentions = mentions.unionByName(more, allowMissingColumns=True)
    mentions = mentions.withColumn("count", sql.count("*").over(Window.partitionBy("pmid")))
    # What is no record, or no longer counts, is a deletion of no version.
    records = mentions.where("count > 1 OR is_new IS NOT TRUE").withColumns(
        {"deleted": is_notice | is_stale, "version": sql.when(~is_stale, sql.col("version"))}
    )
    standing = "if(precedence IS NULL, NULL, struct(precedence, nlm_number, content_hash, is_new))"
    keys = ranked(records, ["pmid"]).groupBy("pmid")
    found = keys.agg(
        sql.expr("max(stored) AS stored"), sql.expr(f"collect_list({standing}) AS all")
    )
    # NLM sends a record whole. Other files may each have a part of it.
    parts = "filter(array_sort(all), r -> r.precedence = 1 OR array_max(all.nlm_number) = 0)"
    recalls = f"exists({parts}, r -> r.is_new IS NULL AND NOT r.content_hash <=> stored) AS recalls"
    return found.selectExpr(
        "pmid", "stored", f"array_distinct({parts}.content_hash) wanted", recalls
    )


def _settle(
    workspace: Workspace,
    contested: DataFrame,
    recalls: int,
    staged: DataFrame,
    totals: Counter[str],
    scratch: str,
) -> DataFrame:
    """Saves every text that will not be live, corrects `totals`, and gives the changes to make."""
    contested = contested.withColumn("differs", sql.expr("wanted != array_compact(array(stored))"))
    stored, earlier = (tables.read(workspace, table) for table in (CITATIONS, EARLIER_VERSIONS))
    stored = stored.where(tables.near(workspace, CITATIONS, contested.where("differs")))
    if not recalls:
        # Only its keys are needed, so as not to save a text twice.
        earlier = earlier.select("pmid", "content_hash").unionByName(staged.limit(0), True)
    found = [
        rows.join(keys, "pmid", "inner").select(
            *contested.columns,
            sql.struct(sql.lit(origin).alias("origin"), *CITATIONS.names).alias("text"),
        )
        for origin, rows, keys in [
            (STAGED, staged, contested),
            (STORED, stored, contested.where("differs")),
            (EARLIER, earlier, contested),
        ]
    ]
    texts = reduce(DataFrame.union, found).groupBy(contested.columns)
    keyed = texts.agg(sql.array_sort(sql.collect_list("text")).alias("texts"))
    # A text is lost only if somebody edited its row, so the edited row takes its place.
    edited = f"filter(texts, t -> t.origin = {STORED})"
    first = f"get(filter(texts, t -> t.content_hash = hash) || {edited}, 0)"
    keyed = keyed.selectExpr("*", f"array_compact(transform(wanted, hash -> {first})) AS parts")
    rows = _blended(keyed)
    live = "CASE WHEN NOT differs THEN stored WHEN size(parts) > 0 THEN content_hash END AS live"
    rows = rows.selectExpr("*", live)
    is_hidden = (
        "NOT t.content_hash <=> live AND array_position(texts.content_hash, t.content_hash) = n + 1"
        f" AND NOT exists(texts, e -> e.origin = {EARLIER} AND e.content_hash = t.content_hash)"
    )
    counted = {
        "added": "count_if(stored IS NULL AND live IS NOT NULL)",
        "revised": "count_if(stored != live)",
        "deleted": "count_if(stored IS NOT NULL AND live IS NULL)",
        "contested": "nvl(sum(staged), 0)",
        "hidden": "count_if(size(hidden) > 0)",
    }
    outcome = rows.selectExpr(
        *(*CITATIONS.names, "stored", "live"),
        f"filter(texts, (t, n) -> {is_hidden}) AS hidden",
        f"size(filter(texts, t -> t.origin = {STAGED})) AS staged",
    )
    outcome, counts = saved(outcome, scratch, **{k: sql.expr(v) for k, v in counted.items()})
    if counts["hidden"]:
        hidden = outcome.select(sql.inline("hidden")).drop("origin")
        tables.append(workspace, EARLIER_VERSIONS, hidden)
    totals.update({name: counts[name] for name in ("added", "revised", "deleted")})
    totals["added"] -= counts["contested"]
    changes = outcome.where("NOT stored <=> live")
    return changes.select(*CITATIONS.names, sql.isnull("live").alias(tables.REMOVED))


def _blended(keyed: DataFrame) -> DataFrame:
    """Adds each field, from the best of the `parts` that has it."""
    # The indexing is one record's, and a machine's neither replaces a person's nor fills its gaps.
    indexed = "filter(parts, p -> size(p.heading_names) > 0)"
    by_people = f"filter({indexed}, p -> p.indexing_method != '{AUTOMATED}')"
    keyed = keyed.selectExpr("*", f"get({by_people} || {indexed} || parts, 0) AS indexing")
    alike = "filter(parts, p -> p.indexing_method <=> indexing.indexing_method)"

    def best(name: str) -> str:
        if name in INDEXING:
            return f"indexing.{name} AS {name}"
        parts = alike if name in LABEL_FIELDS else "parts"
        size = "size" if pa.types.is_list(CITATIONS.arrow_schema.field(name).type) else "length"
        filled, given = (f"filter({parts}, p -> {size}(p.{name}) {is_})" for is_ in ("> 0", "= 0"))
        return f"get({filled} || {given}, 0).{name} AS {name}"

    return hashed(keyed.selectExpr("*", *map(best, [*CONTENT, "source_file"])))
