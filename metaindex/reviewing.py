"""The work of the `reviews` commands, for those who review in a spreadsheet. It starts no JVM."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import input_files, read_each
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.io.atomic import write_atomically
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.results.outputs import table_format, write_table
from metaindex.formats.results.review_sheet import COLUMNS, read_sheet
from metaindex.model.suggesting import Suggester
from metaindex.progress import note
from metaindex.suggest import RecordCount
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.reviews.acceptance import acceptance_in_audits, acceptance_in_reviews
from metaindex.workspace.reviews.new_citations import least_certain
from metaindex.workspace.reviews.places import open_store, publish, saved_reviews
from metaindex.workspace.reviews.sheet import SheetSummary, save_sheet, sheet_rows
from metaindex.workspace.reviews.terms import Terms
from metaindex.workspace.workspace import Workspace


def export_sheet(
    workspace: Workspace, paths: Sequence[str], output: Path, count: int, reading: ReadOptions
) -> int:
    """Of the files' records, or else the `count` least certain new citations. Gives how many."""
    format = table_format(output)
    if output.exists():
        raise InputError(f"{output}: is there already, and may hold decisions; name a new file")
    indexer, store = open_stored(workspace)[0], open_store(workspace)
    if paths:
        records = read_each(input_files(paths), reading, lambda summary: note(str(summary)))
        citations = [c for c in RecordCount().watch(records) if not (c.problem or c.deleted)]
    else:
        citations = least_certain(workspace, count, store.ids())
    if not citations:
        cause = "the files have none" if paths else "all are indexed, or out for review already"
        raise InputError(f"there is no citation to review: {cause}")
    terms, model, proposals, flags = Terms(indexer.vocabulary), indexer.manifest["id"], [], {}
    for suggestion in Suggester(indexer).stream(citations):
        proposals.append(
            terms.proposal(suggestion, model, None if paths else suggestion.citation.pmid)
        )
        flags[proposals[-1].id] = suggestion.flag
    with write_atomically(output) as out:
        store.add(proposals, output.name)
        # The store has any decisions that were made before.
        reviews = zip(store.reviews(list(flags)), flags.values(), strict=True)
        write_table(sheet_rows(reviews), format, out, list(COLUMNS.values()))
    return len(flags)


def import_sheet(workspace: Workspace, path: Path, reviewer: str, encoding: str) -> SheetSummary:
    if not reviewer.strip():
        raise InputError("--reviewer is empty; give the name of whoever decided")
    vocabulary, store = open_stored(workspace)[0].vocabulary, open_store(workspace)
    with open_bytes(path, str(path)) as stream:
        rows = read_sheet(stream, str(path), encoding)
        summary = save_sheet(rows, str(path), store, vocabulary, reviewer.strip())
    publish(store, workspace)
    return summary


def status(workspace: Workspace) -> dict[str, Any]:
    reviews = saved_reviews(workspace)
    finished = sum(review.is_finished for review in reviews)
    return {
        "finished": finished,
        "unfinished": len(reviews) - finished,
        "acceptance": acceptance_in_reviews(reviews),
        "acceptance_in_audits": acceptance_in_audits(workspace),
    }
