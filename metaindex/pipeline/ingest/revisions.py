"""Applies staged records to `citations` by NLM's rules, whatever order files arrive in.

The narrow `revisions` table remembers who had the last word on each version of a PMID, deletions
included, so that a late or replayed file revives nothing. All is decided on key columns, a range
of PMIDs at a time; text is read only to be written.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from metaindex.pipeline.ingest.precedence import STORED, decide
from metaindex.pipeline.ingest.staging import WORDS
from metaindex.pipeline.spark.commits import Edit
from metaindex.pipeline.spark.lookup import Wanted, find_rows
from metaindex.pipeline.spark.parquet import SAMPLE_STEP, Outbox, read
from metaindex.pipeline.spark.rewriting import rewrite
from metaindex.pipeline.spark.tasks import Done, Locator, core_count, run_tasks, whole_rounds
from metaindex.workspace.tables import CITATIONS, EARLIER_VERSIONS, REVISIONS, DataFile, Table
from metaindex.workspace.workspace import Workspace

LEAST_KEYS_A_TASK, MOST_KEYS_A_TASK = 50_000, 1_000_000
LOAD_FOLDER = r"^load=(?P<load>\d+)/"
REMEMBERED = ("version", "nlm_number", "content_hash")

Edits = dict[Table, Edit]


class _Range(NamedTuple):
    """The PMIDs from `low` up to `high`, or to the end, and the scratch files that hold any."""

    low: str
    high: str | None
    words: list[DataFile]
    stored: list[DataFile]
    earlier: list[DataFile]


@dataclass
class Plan:
    edits: Edits
    load: int
    decided: Done
    scratch: str

    @property
    def totals(self) -> Counter[str]:
        """How many live citations are `added`, `revised` and `deleted`."""
        return sum(self.decided.results, Counter())

    def write_citations(self, staged: list[DataFile]) -> None:
        citations, earlier = self.edits[CITATIONS], self.edits[EARLIER_VERSIONS]
        # A stored citation that a higher version displaces is saved before it is overwritten.
        if marks := self.decided.files["hidden"]:
            earlier.commit(*rewrite(earlier, marks, self.scratch, staged, citations.files))
        if (marks := self.decided.files["changed"]) or citations.is_new:
            citations.commit(*rewrite(citations, marks, self.scratch, staged, earlier.files))

    def write_revisions(self) -> None:
        edit = self.edits[REVISIONS]
        # A run that crashed may have left files under this load's number.
        left = [file for file in edit.files if _load_of(file) == self.load]
        edit.commit(self.decided.files["revisions"], left, partition={"load": str(self.load)})


def begin_edits(workspace: Workspace) -> Edits:
    edits = {table: Edit(workspace, table) for table in (CITATIONS, EARLIER_VERSIONS, REVISIONS)}
    for edit in edits.values():
        _ = edit.files
    return edits


def plan_load(
    edits: Edits, words: list[DataFile], load: int, baseline: int, sweep: bool, scratch: str
) -> Plan:
    """NLM's records from before the `baseline` year count as deleted.

    With `sweep`, that applies to every stored citation, and not only to those staged.
    """
    # Revisions count only once their load is listed in `files`.
    revisions = [file for file in edits[REVISIONS].files if _load_of(file) < load]
    wanted = {t: Wanted(edits[t].files, ["content_hash"]) for t in (CITATIONS, EARLIER_VERSIONS)}
    wanted[REVISIONS] = Wanted(revisions, REMEMBERED)
    found = find_rows(wanted, None if sweep else words, scratch)
    ranges = _ranges([*words, *found[REVISIONS]], found[CITATIONS], found[EARLIER_VERSIONS])
    work = partial(_decide_range, load, baseline)
    decided = run_tasks(ranges, lambda r: [*r.words, *r.stored, *r.earlier], work, scratch)
    return Plan(edits, load, decided, scratch)


def _load_of(file: DataFile) -> int:
    named = re.match(LOAD_FOLDER, file.name)
    return int(named["load"]) if named else 0


def _ranges(words: list[DataFile], *others: list[DataFile]) -> list[_Range]:
    sample = sorted(pmid for file in words for pmid in file.sample)
    keys = len(sample) * SAMPLE_STEP
    count = min(whole_rounds(keys / MOST_KEYS_A_TASK, core_count()), keys // LEAST_KEYS_A_TASK + 1)
    cuts = sorted({sample[len(sample) * number // count] for number in range(1, count)})

    def within(files: list[DataFile], low: str, high: str | None) -> list[DataFile]:
        return [f for f in files if str(f.high) >= low and (high is None or str(f.low) < high)]

    return [
        _Range(low or "", high, *(within(files, low or "", high) for files in (words, *others)))
        for low, high in pairwise([None, *cuts, None])
    ]


def _decide_range(
    load: int, baseline: int, task: _Range, locate: Locator, outbox: Outbox
) -> Counter[str]:
    def rows(files: list[DataFile], schema: pa.Schema) -> pa.Table:
        parts = [schema.empty_table()]
        for file in files:
            part = read(locate(file.uri))
            part = part.filter(pc.greater_equal(part["pmid"], task.low))
            parts.append(part.filter(pc.less(part["pmid"], task.high)) if task.high else part)
        return pa.concat_tables(parts, promote_options="default")

    words = rows(task.words, WORDS)
    # A remembered word has its load in the name of its file.
    stored_load = pc.struct_field(pc.extract_regex(words["source"], LOAD_FOLDER), "load")
    words = words.append_column("load", stored_load.cast(pa.int32()).fill_null(load))
    decided = decide(words, rows(task.stored, STORED), rows(task.earlier, STORED), baseline)
    outbox.add("changed", decided.changed)
    outbox.add("hidden", decided.hidden)
    outbox.add("revisions", decided.last.select(["pmid", *REMEMBERED]), REVISIONS.rows_a_file)
    return decided.totals
