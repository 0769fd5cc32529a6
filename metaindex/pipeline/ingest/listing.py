"""The `files` table: which files count as loaded. A load's last commit lists its files there."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from pyspark.sql import functions as sql

from metaindex.errors import InputError
from metaindex.pipeline.ingest.revisions import revisions_of
from metaindex.pipeline.ingest.staging import hashes
from metaindex.pipeline.migrations import number_files
from metaindex.pipeline.spark import tables
from metaindex.pipeline.spark.history import last_edit, standing_versions
from metaindex.progress import note
from metaindex.workspace.nlm_files import FileRow
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import CITATIONS, FILES
from metaindex.workspace.workspace import Workspace

SHORTEST_CHECKSUM = 8


def loaded_files(workspace: Workspace) -> list[FileRow]:
    return read_table(workspace, FILES).to_pylist()


def identity(row: FileRow) -> tuple[int, str]:
    return row["nlm_number"], row["checksum"]


def reconciled_files(workspace: Workspace) -> list[FileRow]:
    """The loaded files, after allowing for what others did to `citations` since the last load."""
    loaded = loaded_files(workspace)
    if any(row["file"] is None for row in loaded):
        number_files(workspace)
        loaded = loaded_files(workspace)
    since = max((row["citations_version"] for row in loaded), default=-1)
    version = workspace.version(CITATIONS)
    if version is not None and version >= since and last_edit(workspace, CITATIONS, since) is None:
        return loaded
    if version is not None:
        _correct_hashes(workspace)
    standing = set() if version is None else standing_versions(workspace, CITATIONS)
    if undone := [row for row in loaded if row["citations_version"] not in standing]:
        names = ", ".join(row["source_file"] for row in undone[:5]) + ", ..." * (len(undone) > 5)
        note(f"citations was restored to before these files, so they count as not loaded: {names}")
        tables.upsert(workspace, FILES, [], undone)
    return [row for row in loaded if row["citations_version"] in standing]


def _correct_hashes(workspace: Workspace) -> None:
    tables.add_columns(workspace, CITATIONS)
    is_wrong = reduce(or_, (~sql.col(name).eqNullSafe(right) for name, right in hashes().items()))
    with tables.committing(workspace, CITATIONS):
        tables.delta_table(workspace, CITATIONS).update(is_wrong, {**hashes()})


def overtaken_ranks(
    workspace: Workspace, loaded: Sequence[FileRow], named: Sequence[FileRow]
) -> set[int]:
    """The NLM numbers at which a file that is named again lost a record to one that is not."""
    wanted = set(map(identity, named))
    ours = [row for row in loaded if identity(row) in wanted]
    ranks = {row["nlm_number"] for row in ours}
    rivals = [r for r in loaded if r["nlm_number"] in ranks and identity(r) not in wanted]
    if not rivals:
        return set()
    is_later = "(b.load, b.file) > (a.load, a.file) AND NOT a.content_hash <=> b.content_hash"
    a, b = (revisions_of(workspace, rows).alias(n) for n, rows in (("a", ours), ("b", rivals)))
    lost = a.join(b, ["pmid", "nlm_number"], "inner").where(is_later)
    return {row[0] for row in lost.select("nlm_number").distinct().collect()}


def find_loaded(loaded: Sequence[FileRow], wanted: str) -> FileRow:
    """By its name or path, or by the start of its checksum."""
    is_long = len(wanted) >= SHORTEST_CHECKSUM
    found = [
        row
        for row in loaded
        if row["source_file"] == wanted.rsplit("/", 1)[-1]
        or (is_long and row["checksum"].startswith(wanted))
    ]
    if not found:
        raise InputError(f"{wanted}: no such file is loaded; the files table lists those that are")
    if len(found) > 1:
        each = (f"{r['checksum'][:12]} (load {r['load']}, {r['records']:,} records)" for r in found)
        raise InputError(
            f"{wanted}: names {len(found)} loaded files; give one of {', '.join(each)}"
        )
    return found[0]
