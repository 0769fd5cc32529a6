"""Picks the citations that a model learns from, and puts them in date order."""

from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from metaindex.errors import WorkspaceError
from metaindex.formats.citations.record import AUTOMATED, CURATED, LABEL_FIELDS
from metaindex.progress import note
from metaindex.workspace.tables import CONTENT

FIELDS = ("pmid", "title", "abstract", "journal", "affiliation", "date")
LABELS = ("heading_uis", "heading_names", *LABEL_FIELDS)
# OLDMEDLINE's headings were mapped by machine from older lists. Other formats give no status.
INDEXED_STATUSES = ("", "MEDLINE", "COMPLETED")
WHY_LEFT_OUT = {
    "unindexed": "with no headings",
    "unfinished": "whose status is not MEDLINE",
    "unknown": "with headings of unknown origin (if people gave them, ingest --indexed-by human)",
    "held out": "held out",
}


class Split(NamedTuple):
    training: DataFrame
    trained: int
    held_out: int
    # Changes if any training citation does.
    fingerprint: str
    # Citations indexed by machine, which teach only the headings newer than human indexing.
    for_new_headings: DataFrame | None = None
    automatic: int = 0

    def ordered(self) -> DataFrame:
        rows = self.training.withColumn("teaches_all", sql.lit(True))
        if self.for_new_headings is not None:
            more = self.for_new_headings.withColumn("teaches_all", sql.lit(False))
            rows = rows.unionByName(more, allowMissingColumns=True)
        return rows.orderBy("teaches_all", _day(), *_by_pmid()).select(*FIELDS, *LABELS).fillna("")


def is_labelled() -> Column:
    """A citation with no headings has not been indexed; it is no negative example."""
    return (sql.size("heading_names") > 0) & sql.upper("status").isin(*INDEXED_STATUSES)


def split_by_date(
    citations: DataFrame, indexing: Sequence[str], holdout: float, reviewed: DataFrame | None = None
) -> Split:
    """Keeps the newest `holdout` share out. Undated citations count as the oldest, by PMID.

    `reviewed` citations are the newest of all, and yet are never held out.
    """
    usable = citations.where(is_labelled() & sql.col("indexing_method").isin(*indexing))
    training, held_out = usable, 0
    if holdout:
        by_day = _count_by_day(usable)
        held_out = int(holdout * sum(count for _, count in by_day) + 0.5)
        training = usable.where(_is_before_newest(usable, by_day, held_out))
    if reviewed is not None:
        training = training.unionByName(reviewed.where(is_labelled()), allowMissingColumns=True)
    trained, fingerprint = _digest(training)
    left_out = _left_out(citations, indexing) | ({"held out": held_out} if held_out else {})
    reasons = (f"{n:,} {WHY_LEFT_OUT.get(k, f'with {k} indexing')}" for k, n in left_out.items())
    note(f"Learning from {trained:,} citations. Left out: {'; '.join(reasons) or 'none'}")
    if not trained:
        raise WorkspaceError(_why_none(left_out, indexing))
    return Split(training, trained, held_out, fingerprint)


def with_automatic(split: Split, citations: DataFrame, indexing: Sequence[str], most: int) -> Split:
    """Adds the `most` newest citations that a machine indexed, of kinds that `indexing` lacks.

    They are taken whatever their headings, since a new heading needs negatives too.
    """
    kinds = [kind for kind in (AUTOMATED, CURATED) if kind not in indexing]
    usable = citations.where(is_labelled() & sql.col("indexing_method").isin(kinds))
    newest = usable.where(~_is_before_newest(usable, _count_by_day(usable), most))
    count, fingerprint = _digest(newest)
    if not count:
        return split
    note(f"Headings newer than human indexing also learn from {count:,} indexed by machine")
    fingerprint = f"{split.fingerprint}+{fingerprint}"
    return split._replace(fingerprint=fingerprint, for_new_headings=newest, automatic=count)


def _digest(citations: DataFrame) -> tuple[int, str]:
    content = sql.xxhash64("pmid", *CONTENT)
    count, digest = citations.agg(sql.count("*"), sql.bit_xor(content)).collect()[0]
    return count, f"{count}:{digest}"


def _count_by_day(citations: DataFrame) -> Sequence:
    return sorted(citations.groupBy(_day()).count().collect())


def _day() -> Column:
    return sql.coalesce(sql.unix_date("date"), sql.lit(-(2**31) + 1))


def _by_pmid() -> list[Column]:
    return [sql.length("pmid"), sql.col("pmid")]


def _is_before_newest(usable: DataFrame, by_day: Sequence, newest: int) -> Column:
    for day, count in reversed(by_day):
        if count > newest:
            ids = usable.where(_day() == day).select("pmid").orderBy(*_by_pmid())
            last = ids.offset(count - newest - 1).limit(1).collect()[0]["pmid"]
            length, pmid = _by_pmid()
            is_within = (length < len(last)) | (length == len(last)) & (pmid <= last)
            return (_day() < day) | (_day() == day) & is_within
        newest -= count
    return sql.lit(False)


def _left_out(citations: DataFrame, indexing: Sequence[str]) -> dict[str, int]:
    other = sql.when(sql.size("heading_names") > 0, "unfinished").otherwise("unindexed")
    kind = sql.when(is_labelled(), sql.coalesce("indexing_method", sql.lit("unknown")))
    counts = sorted(citations.groupBy(kind.otherwise(other)).count().collect())
    return {name: count for name, count in counts if name not in indexing}


def _why_none(left_out: dict[str, int], indexing: Sequence[str]) -> str:
    if "held out" in left_out:
        return "the holdout leaves no citation to train on"
    if not (kinds := ",".join(k for k in left_out if k not in ("unindexed", "unfinished"))):
        return "the workspace has no indexed citations to learn from; `metaindex ingest` some"
    return (
        f"no citation's indexing is {' or '.join(indexing)};"
        f" to learn from what there is, add --set indexing={kinds}"
    )
