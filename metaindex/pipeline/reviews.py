"""Brings finished reviews into the `reviews` table, and lays them over `citations`.

They have a table of their own, so no file that is loaded or unloaded can touch them.
"""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.arrays import Arrays
from metaindex.formats.citations.record import HUMAN
from metaindex.model.rejections import Verdicts, learn_rejections
from metaindex.pipeline.spark import tables
from metaindex.progress import note
from metaindex.text.batch import Featurizer
from metaindex.workspace.model_tables import REVIEWED_FIELDS, REVIEWS
from metaindex.workspace.reading import read_table
from metaindex.workspace.reviews.acceptance import acceptance_in_reviews
from metaindex.workspace.reviews.places import saved_reviews
from metaindex.workspace.reviews.review import ACCEPTED, HEADING, CitationReview
from metaindex.workspace.tables import TEXT_FIELDS
from metaindex.workspace.workspace import Workspace


@dataclass
class ReviewSummary:
    # Finished, or changed after that, since the last job; and finished before, but open again.
    taken: int = 0
    reopened: int = 0
    unfinished: int = 0
    # By heading, in those that were taken.
    acceptance: list[dict[str, Any]] = field(default_factory=list)

    def counts(self) -> dict[str, int]:
        if not (self.taken or self.reopened or self.unfinished):
            return {}
        counts = {f"reviews_{n}": getattr(self, n) for n in ("taken", "reopened", "unfinished")}
        totals = ("accepted", "rejected", "added")
        return counts | {f"reviews_{n}": sum(row[n] for row in self.acceptance) for n in totals}


def take_reviews(workspace: Workspace) -> ReviewSummary:
    """In one commit, inside a job. A review whose store has gone stays as it was taken."""
    if not (saved := saved_reviews(workspace)):
        return ReviewSummary()
    stored = dict(
        zip(*read_table(workspace, REVIEWS, ["pmid", "time"]).to_pydict().values(), strict=True)
    )
    newer = [r for r in saved if r.time and (r.id not in stored or r.time > stored[r.id])]
    taken = [review for review in newer if review.is_finished]
    reopened = [{"pmid": r.id} for r in newer if not r.is_finished and r.id in stored]
    if taken and not stored:
        tables.append(workspace, REVIEWS, list(map(_row, taken)))
    elif taken or reopened:
        tables.upsert(workspace, REVIEWS, list(map(_row, taken)), reopened)
    unfinished = sum(not review.is_finished for review in saved)
    note(f"Reviews: {len(taken):,} newly finished; {unfinished:,} unfinished, which teach nothing")
    return ReviewSummary(len(taken), len(reopened), unfinished, acceptance_in_reviews(taken))


def _row(review: CitationReview) -> dict[str, Any]:
    citation = review.indexed()
    assert citation and review.time
    rejected = [
        {"ui": entry.ui, "name": entry.name, "score": entry.score}
        for entry in review.entries
        if entry.kind == HEADING and entry.score is not None and entry.verdict != ACCEPTED
    ]
    own = {"pmid": review.id, "date": review.time.date(), "rejected": rejected}
    signed = {"reviewer": review.reviewer, "time": review.time, "model": review.model}
    return {name: getattr(citation, name) for name in REVIEWED_FIELDS} | own | signed


def reviewed_citations(workspace: Workspace) -> DataFrame:
    """Laid out as `citations`, and indexed by people."""
    rows = tables.read(workspace, REVIEWS).select("pmid", *REVIEWED_FIELDS)
    return rows.withColumns({"status": sql.lit(""), "indexing_method": sql.lit(HUMAN)})


def without_reviewed(citations: DataFrame, reviewed: DataFrame) -> DataFrame:
    """A record with no PMID is known by its text, since its review may have come from a file."""
    texts = reviewed.select(sql.xxhash64(*TEXT_FIELDS).alias("text_hash"))
    return citations.join(reviewed, "pmid", "left_anti").join(texts, "text_hash", "left_anti")


def with_reviewed_headings(workspace: Workspace, citations: DataFrame) -> DataFrame:
    """The same citations, with a review's headings in place of their own."""
    if not workspace.has(REVIEWS):
        return citations
    names = ("heading_uis", "heading_names")
    own = reviewed_citations(workspace).select("pmid", sql.struct(*names).alias("review"))
    headings = {name: sql.coalesce(f"review.{name}", name) for name in names}
    return citations.join(own, "pmid", "left").withColumns(headings).drop("review")


def read_verdicts(workspace: Workspace) -> pa.Table:
    """The reviews, oldest first, with what `rejections_for` reads."""
    columns = ["pmid", *REVIEWED_FIELDS, "rejected", "time"]
    order = [("time", "ascending"), ("pmid", "ascending")]
    return read_table(workspace, REVIEWS, columns).sort_by(order).drop_columns("time")


def rejections_for(featurizer: Featurizer, reviews: pa.Table) -> Arrays | None:
    columns = (reviews[name].to_pylist() for name in ("heading_uis", "rejected"))
    verdicts = [
        Verdicts(accepted, {term["ui"]: term["score"] for term in rejected})
        for accepted, rejected in zip(*columns, strict=True)
    ]
    return learn_rejections(featurizer, reviews, verdicts)
