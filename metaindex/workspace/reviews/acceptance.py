"""How often people agreed with each heading that a model suggested."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from metaindex.workspace.model_tables import AUDITS
from metaindex.workspace.reading import read_batches
from metaindex.workspace.reviews.review import ACCEPTED, HEADING, CitationReview
from metaindex.workspace.tables import TEXTS
from metaindex.workspace.workspace import Workspace

LISTS = ["predicted", "accepted"]

Row = dict[str, Any]


def acceptance_in_reviews(reviews: Iterable[CitationReview]) -> list[Row]:
    """By heading, over the finished reviews. In those, what was not accepted is rejected."""
    suggested, accepted, added = Counter[str](), Counter[str](), Counter[str]()
    names = {}
    for review in reviews:
        for entry in review.entries if review.is_finished else ():
            is_suggested, is_accepted = entry.score is not None, entry.verdict == ACCEPTED
            if entry.kind == HEADING and (is_suggested or is_accepted):
                names[entry.ui] = entry.name
                suggested[entry.ui] += is_suggested
                (accepted if is_suggested else added)[entry.ui] += is_accepted
    rows = _rows(suggested, accepted)
    return [{"name": names[row["ui"]]} | row | {"added": added[row["ui"]]} for row in rows]


def acceptance_in_audits(workspace: Workspace) -> list[Row]:
    """By heading, over the stored predictions that later indexing has judged."""
    suggested, accepted = Counter[str](), Counter[str]()
    for batch in read_batches(workspace, AUDITS, LISTS):
        # Audits of format 1 do not say which headings were right.
        if "accepted" in batch.schema.names:
            lists = batch.select(LISTS).cast(pa.schema(dict.fromkeys(LISTS, TEXTS)))
            lists = lists.filter(pc.is_valid(lists["accepted"]))
            for counts, column in zip((suggested, accepted), lists.columns, strict=True):
                found = pc.value_counts(pc.list_flatten(column)).to_pylist()
                counts.update({each["values"]: each["counts"] for each in found})
    return _rows(suggested, accepted)


def _rows(suggested: Counter[str], accepted: Counter[str]) -> list[Row]:
    """The most often rejected first."""
    rows: list[Row] = [
        {"ui": ui, "suggested": count, "accepted": accepted[ui], "rejected": count - accepted[ui]}
        | {"acceptance": accepted[ui] / count if count else None}
        for ui, count in suggested.items()
    ]
    return sorted(rows, key=lambda row: (-row["rejected"], -row["suggested"], row["ui"]))
