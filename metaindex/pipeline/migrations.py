"""Upgrades a workspace of an older format, under its writer lock.

Each step is one commit and can be repeated, so an upgrade that is cut short goes on with the next
job. Until then every table can be read, in one format or the other.
"""

from itertools import groupby

from pyspark.sql import Window
from pyspark.sql import functions as sql

from metaindex.pipeline.score.predictions import CHECKED, checksum
from metaindex.pipeline.spark import tables
from metaindex.progress import step
from metaindex.workspace.model_tables import PREDICTIONS, TABLES
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import CITATIONS, FILES, REVISIONS
from metaindex.workspace.workspace import FORMAT_VERSION, Workspace


def upgrade(workspace: Workspace) -> None:
    stamp = workspace.stamp()
    found = stamp.get("upgrading_from", stamp["format"])
    if found == FORMAT_VERSION:
        return
    # The older release refuses the workspace from here on, and so cannot write to it half-way.
    workspace.write_stamp(upgrading_from=found)
    with step(f"Upgrading the workspace from format {found} to {FORMAT_VERSION}"):
        number_files(workspace)
        _name_files_in_revisions(workspace)
        _add_checksums(workspace)
        for table in filter(workspace.has, TABLES):
            tables.add_columns(workspace, table)
    workspace.write_stamp()


def number_files(workspace: Workspace) -> None:
    """Gives format 1's rows of `files` their place in their load, and its version of citations."""
    rows = read_table(workspace, FILES).to_pylist()
    rows = sorted((r for r in rows if r["file"] is None), key=lambda r: (r["load"], r["checksum"]))
    if not rows:
        return
    versions = _versions_after_loads(workspace, rows[-1]["load"])
    for load, own in groupby(rows, lambda row: row["load"]):
        for file, row in enumerate(sorted(own, key=lambda r: (r["nlm_number"], r["source_file"]))):
            row |= {"file": file, "citations_version": versions.get(load, 0)}
    tables.upsert(workspace, FILES, rows)


def _versions_after_loads(workspace: Workspace, last_load: int) -> dict[int, int]:
    """Each load appended to `files` once, just after it wrote `citations`."""
    if not workspace.has(CITATIONS):
        return {}
    listings, commits = (
        tables.delta_table(workspace, table).history().where("operation = 'WRITE'").collect()
        for table in (FILES, CITATIONS)
    )
    listings = [commit for commit in listings if commit.userMetadata != tables.SIGNATURE]
    return {
        last_load - back: max(
            (c.version for c in commits if c.timestamp <= listed.timestamp), default=0
        )
        for back, listed in enumerate(listings)
    }


def _name_files_in_revisions(workspace: Workspace) -> None:
    """Format 1 had a partition for each load, and did not say which of its files a row is from."""
    if not workspace.has(REVISIONS):
        return
    rows = tables.read(workspace, REVISIONS)
    if rows.where("file IS NULL").isEmpty():
        return
    files = tables.read(workspace, FILES).select("load", "nlm_number", "source_file", "file")
    by_rank = files.groupBy("load", "nlm_number").agg(sql.max("file").alias("last_file"))
    by_name = files.groupBy("load", "nlm_number", "source_file").agg(sql.max("file").alias("named"))
    sources = tables.read(workspace, CITATIONS).select("pmid", "content_hash", "source_file")
    # Rows of a load that crashed match no file, and are dropped.
    joined = (
        rows.join(by_rank, ["load", "nlm_number"], "inner")
        .join(sources, ["pmid", "content_hash"], "left")
        .join(by_name, ["load", "nlm_number", "source_file"], "left")
    )
    named = joined.withColumn("file", sql.coalesce("file", "named", "last_file"))
    writer = named.select(rows.columns).write.format("delta").mode("overwrite")
    with tables.committing(workspace, REVISIONS):
        writer.option("overwriteSchema", True).save(workspace.location(REVISIONS))


def _add_checksums(workspace: Workspace) -> None:
    rows = tables.read(workspace, PREDICTIONS)
    if rows.where("checksum IS NULL").isEmpty():
        return
    own = sql.collect_list(sql.struct(*CHECKED)).over(Window.partitionBy("pmid"))
    checked = rows.repartitionByRange("pmid").withColumn("checksum", own)
    checked = checked.withColumn("checksum", checksum(sql.col("checksum")))
    tables.add_columns(workspace, PREDICTIONS)
    with tables.committing(workspace, PREDICTIONS):
        checked.write.format("delta").mode("overwrite").save(workspace.location(PREDICTIONS))
