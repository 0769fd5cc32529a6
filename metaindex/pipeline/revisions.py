"""Applies staged records to `citations` by NLM's rules, whatever order files arrive in.

The last word on each (PMID, version) wins, and the highest version left is the live one. The
narrow `revisions` table remembers who had the last word, deletions included, so that a late or
replayed file revives nothing. All of this is decided on key columns; text is read only to be
written.
"""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from metaindex.pipeline import storage
from metaindex.pipeline.nlm_files import FILES_A_YEAR
from metaindex.pipeline.staging import Staged, materialise
from metaindex.pipeline.tables import CITATIONS, EARLIER_VERSIONS, REVISIONS
from metaindex.pipeline.workspace import Workspace

PLACE = ["file", "position"]
CONTENT = ["pmid", "content_hash"]
# Up to this many keys go to every executor, which spares the text a shuffle.
BROADCAST_ROWS = 2_000_000

# What a row of the plan may call for. `file` is null where an earlier load has the last word.
DIFFERS = "live AND NOT content_hash <=> stored_hash"
WRITTEN = f"{DIFFERS} AND file IS NOT NULL"
RESTORED = f"{DIFFERS} AND file IS NULL"
REMOVED = "first AND NOT present AND stored_hash IS NOT NULL"
SHADOWED = "present AND NOT live AND (file IS NOT NULL OR content_hash = stored_hash)"
DISPLACED = f"{SHADOWED} AND file IS NULL"
TOTALS = {
    "added": f"{DIFFERS} AND stored_hash IS NULL",
    "revised": f"{DIFFERS} AND stored_hash IS NOT NULL",
    "deleted": REMOVED,
    "written": WRITTEN,
    "restored": RESTORED,
    "shadowed": SHADOWED,
    "displaced": DISPLACED,
}


@dataclass
class Plan:
    """One row for each version of each PMID that a load touches, and the steps that follow."""

    workspace: Workspace
    load: int
    records: DataFrame
    record_count: int
    rows: DataFrame
    totals: dict[str, int]

    def steps(self) -> list[Callable[[], None]]:
        """The writes, which may run side by side."""

        def in_order() -> None:
            # A stored citation that a higher version displaces is saved before it is overwritten.
            self.keep_earlier_versions()
            self.write_citations()

        if self.totals["displaced"]:
            return [in_order, self.write_revisions]
        return [self.write_citations, self.keep_earlier_versions, self.write_revisions]

    def keep_earlier_versions(self) -> None:
        if not self.totals["shadowed"]:
            return
        arrived = self.records.join(self._keys(SHADOWED, PLACE, "shadowed"), PLACE, "left_semi")
        versions = arrived.select(CITATIONS.names)
        if self.totals["displaced"]:
            keys = self._keys(DISPLACED, CONTENT, "displaced")
            displaced = self.workspace.read(CITATIONS).join(keys, CONTENT, "left_semi")
            versions = versions.unionByName(displaced)
        if self.workspace.has(EARLIER_VERSIONS):
            versions = versions.join(self.workspace.read(EARLIER_VERSIONS), CONTENT, "left_anti")
        self.workspace.append(EARLIER_VERSIONS, versions)

    def write_citations(self) -> None:
        changed = self._written().select(CITATIONS.names)
        if self.totals["restored"]:
            restored = self._keys(RESTORED, CONTENT, "restored")
            earlier = self.workspace.read(EARLIER_VERSIONS)
            changed = changed.unionByName(earlier.join(restored, CONTENT, "left_semi"))
        if self.totals["revised"] or self.totals["deleted"]:
            self._merge(CITATIONS.conform(changed))
        elif self.totals["added"] or not self.workspace.has(CITATIONS):
            self.workspace.append(CITATIONS, changed)

    def write_revisions(self) -> None:
        last_words = self.rows.where("file IS NOT NULL").select(REVISIONS.names)
        # A run that crashed may have left rows under this load's number.
        if storage.exists(f"{self.workspace.location(REVISIONS)}/load={self.load}"):
            self.workspace.replace_where(REVISIONS, last_words, f"load = {self.load}")
        else:
            self.workspace.append(REVISIONS, last_words)

    def _keys(self, condition: str, columns: list[str], total: str) -> DataFrame:
        keys = self.rows.where(condition).select(columns)
        return F.broadcast(keys) if self.totals[total] <= BROADCAST_ROWS else keys

    def _written(self) -> DataFrame:
        left_out = self.record_count - self.totals["written"]
        if not left_out:
            return self.records
        written = self._keys(WRITTEN, PLACE, "written")
        if left_out <= BROADCAST_ROWS < self.totals["written"]:
            losers = self.records.select(PLACE).join(written, PLACE, "left_anti")
            return self.records.join(F.broadcast(losers), PLACE, "left_anti")
        return self.records.join(written, PLACE, "left_semi")

    def _merge(self, changed: DataFrame) -> None:
        removed = self.rows.where(REMOVED).select("pmid")
        source = changed.unionByName(removed, allowMissingColumns=True).alias("source")
        merge = self.workspace.delta(CITATIONS).alias("target")
        (
            merge.merge(source, "target.pmid = source.pmid")
            .whenMatchedDelete("source.content_hash IS NULL")
            .whenMatchedUpdateAll()
            .whenNotMatchedInsertAll("source.content_hash IS NOT NULL")
            .execute()
        )


def plan_load(
    workspace: Workspace, staged: Staged, load: int, baseline: int, sweep: bool, scratch: str
) -> Plan:
    """NLM's records from before the `baseline` year count as deleted.

    With `sweep`, that applies to every stored citation, and not only to those staged.
    """
    count = sum(report.records + report.deletions for report in staged.accepted)
    records = staged.rows.where("problem IS NULL")
    words = records.withColumn("load", F.lit(load)).select(*REVISIONS.names, *PLACE)
    touched = records.select("pmid")
    touched = F.broadcast(touched) if count <= BROADCAST_ROWS else touched

    def relevant(stored: DataFrame) -> DataFrame:
        return stored if sweep else stored.join(touched, "pmid", "left_semi")

    if workspace.has(REVISIONS):
        # Rows count only once their load is listed in `files`.
        earlier = relevant(workspace.read(REVISIONS).where(f"load < {load}"))
        words = words.unionByName(earlier, allowMissingColumns=True)
    rows = _last_words(words, baseline)
    if workspace.has(CITATIONS):
        stored = workspace.read(CITATIONS).selectExpr("pmid", "content_hash AS stored_hash")
        rows = rows.join(relevant(stored), "pmid", "left")
    else:
        rows = rows.selectExpr("*", "CAST(NULL AS bigint) AS stored_hash")
    counters = {name: F.expr(f"count_if({condition})") for name, condition in TOTALS.items()}
    rows, totals = materialise(rows, f"{scratch}/plan", **counters)
    return Plan(workspace, load, records, count, rows, totals)


def _last_words(words: DataFrame, baseline: int) -> DataFrame:
    # A deletion, which has no hash, beats a record in the same file.
    latest = "nlm_number DESC, load DESC, file DESC, content_hash IS NULL DESC, position DESC"
    current = f"nlm_number = 0 OR nlm_number >= {baseline * FILES_A_YEAR}"
    highest = "present DESC, version DESC"
    return (
        words.repartition("pmid")
        .selectExpr("*", f"row_number() OVER (PARTITION BY pmid, version ORDER BY {latest}) AS age")
        .where("age = 1")
        .selectExpr("*", f"content_hash IS NOT NULL AND ({current}) AS present")
        .selectExpr(
            "* EXCEPT (age)",
            f"row_number() OVER (PARTITION BY pmid ORDER BY {highest}) = 1 AS first",
        )
        .selectExpr("*", "first AND present AS live")
    )
