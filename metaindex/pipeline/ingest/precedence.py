"""NLM's rules: the last word on each (PMID, version) wins, and the highest version left is live."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.pipeline.spark.parquet import ADDRESS
from metaindex.workspace.nlm_files import FILES_A_YEAR

STORED = pa.schema([("pmid", pa.string()), ("content_hash", pa.int64()), *ADDRESS])
# Each in descending order. A deletion beats a record in the same file.
PRECEDENCE = ("version", "nlm_number", "load", "file", "deleted", "position")


class Decided(NamedTuple):
    # Marks of the rows that enter or leave `citations`, and that enter `earlier_versions`.
    changed: pa.Table
    hidden: pa.Table
    # The words of this load that are now the last.
    last: pa.Table
    totals: Counter[str]


def decide(words: pa.Table, stored: pa.Table, earlier: pa.Table, baseline: int) -> Decided:
    """`words` has this load's, and with no `file` those remembered for the same PMIDs.

    `stored` and `earlier` are those PMIDs' rows in `citations` and `earlier_versions`.
    """
    words = words.append_column("deleted", pc.is_null(words["content_hash"]))
    words = words.sort_by([("pmid", "ascending"), *((name, "descending") for name in PRECEDENCE)])
    last = words.filter(_begins_run(words["pmid"]) | _begins_run(words["version"]))
    number = pc.field("nlm_number")
    is_current = (number == 0) | (number >= baseline * FILES_A_YEAR)
    present = last.filter(~pc.field("deleted") & is_current)
    is_live = _begins_run(present["pmid"])
    live, hidden = present.filter(is_live), present.filter(~is_live)

    stored_hash = stored["content_hash"].take(pc.index_in(live["pmid"], stored["pmid"]))
    differing = live.filter(pc.not_equal(live["content_hash"], stored_hash).fill_null(True))
    entering = _with_text(differing, earlier)
    is_revision = pc.is_in(entering["pmid"], stored["pmid"])
    replaced = _among(stored, entering)
    deleted = _among(stored, live, wanted=False)
    deleted = _among(deleted, last) if len(deleted) else deleted
    changed = [
        _marks(entering, pc.if_else(is_revision, "update_postimage", "insert")),
        _marks(replaced, pa.repeat("update_preimage", len(replaced))),
        _marks(deleted, pa.repeat("delete", len(deleted))),
    ]
    hidden = _with_text(hidden, stored)
    hidden = hidden.filter(pc.invert(pc.is_in(_contents(hidden), _contents(earlier))))
    totals = Counter(
        added=len(entering) - len(replaced), revised=len(replaced), deleted=len(deleted)
    )
    return Decided(
        pa.concat_tables(changed), hidden, last.filter(pc.is_valid(last["file"])), totals
    )


def _begins_run(column: pa.ChunkedArray) -> np.ndarray:
    begins = np.ones(len(column), bool)
    begins[1:] = pc.not_equal(column[1:], column[:-1]).to_numpy()
    return begins


def _among(rows: pa.Table, others: pa.Table, wanted: bool = True) -> pa.Table:
    return (
        rows.filter(pc.equal(pc.is_in(rows["pmid"], others["pmid"]), wanted)) if len(rows) else rows
    )


def _with_text(words: pa.Table, kept: pa.Table) -> pa.Table:
    """Where each word's text is: staged if it came in this load, else among the `kept` rows."""
    is_staged = pc.is_valid(words["file"])
    remembered = _contents(words.filter(pc.invert(is_staged)))
    found = kept.take(pc.index_in(remembered, _contents(kept)).drop_null())
    return pa.concat_tables([words.select(STORED.names).filter(is_staged), found])


def _contents(rows: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(rows["pmid"], rows["content_hash"].cast(pa.string()), " ")


def _marks(rows: pa.Table, changes: pa.Array) -> pa.Table:
    return rows.select(["pmid", *ADDRESS.names]).append_column("change", changes)
