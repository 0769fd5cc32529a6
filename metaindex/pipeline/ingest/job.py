"""Loads citations and MeSH into a workspace, and unloads files.

A load is listed in `files` by its last commit. Every step before that can be repeated, so a run
that crashes is put right by running it again.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import DEFAULTS, STANDARD_INPUT, STANDARD_INPUT_NAME
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.citations.summary import lines_of
from metaindex.pipeline.ingest import listing
from metaindex.pipeline.ingest.descriptors import NO_MESH, read_editions, store_editions
from metaindex.pipeline.ingest.revisions import Change, revise
from metaindex.pipeline.ingest.staging import stage
from metaindex.pipeline.runs import Run, job, scratch_folder
from metaindex.pipeline.spark import tables
from metaindex.pipeline.spark.files import InputFile, list_files
from metaindex.progress import note, step
from metaindex.workspace.nlm_files import baseline_year
from metaindex.workspace.tables import CITATIONS, DESCRIPTORS, FILES, REJECTS, REVISIONS
from metaindex.workspace.workspace import Workspace

# Goes up whenever the readers give more or better fields, so that `ingest` parses files again.
PARSER_VERSION = 2
COUNTED = ("added", "revised", "deleted")

# When a file that was loaded before is loaded again.
Reload = Literal["never", "if it would differ", "always"]


@dataclass
class IngestSummary:
    files: int = 0
    already_loaded: int = 0
    # Records and deletion notices read from new files.
    records: int = 0
    deletions: int = 0
    rejected: int = 0
    # What those did to the live citations.
    added: int = 0
    revised: int = 0
    deleted: int = 0
    # Each edition of MeSH written, with its number of records.
    mesh: dict[str, int] = field(default_factory=dict)
    # One message for each file that was refused whole.
    refused: list[str] = field(default_factory=list)

    def counts(self) -> dict[str, int]:
        counts = {name: n for name, n in asdict(self).items() if isinstance(n, int)}
        return counts | {"refused": len(self.refused), "mesh": sum(self.mesh.values())}


def ingest(
    workspace: Workspace | str,
    paths: Sequence[str | Path] = (),
    mesh_files: Sequence[str | Path] = (),
    options: ReadOptions = DEFAULTS,
    again: bool = False,
) -> IngestSummary:
    """Loads every good file; the caller must look at `refused`. Makes the workspace if need be."""
    if not paths and not mesh_files:
        raise InputError("nothing to ingest: name citation files, or a MeSH file with --mesh")
    with tempfile.TemporaryDirectory() as folder:
        piped = Path(folder, STANDARD_INPUT_NAME)
        if STANDARD_INPUT in paths:
            with piped.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        files = list_files(piped if path == STANDARD_INPUT else path for path in paths)
        files = [f._replace(name=piped.name) if f.name == str(piped) else f for f in files]
        mesh = list_files(mesh_files)
        if not isinstance(workspace, Workspace):
            workspace = Workspace.open(workspace, create=True)
        reload: Reload = "always" if again else "if it would differ"
        return ingest_files(workspace, files, mesh, options, reload)


def ingest_files(
    workspace: Workspace,
    files: list[InputFile],
    mesh: Sequence[InputFile] = (),
    options: ReadOptions = DEFAULTS,
    reload: Reload = "never",
) -> IngestSummary:
    # A folder of inputs may also hold the MeSH file, or the workspace itself.
    mesh_uris = {file.uri for file in mesh}
    files = [f for f in files if f.uri not in mesh_uris and not workspace.owns(f.uri)]
    summary = IngestSummary()
    with ThreadPoolExecutor(1) as beside:
        # MeSH is parsed while the JVM starts.
        parsing = beside.submit(read_editions, mesh)
        with job(workspace, "ingest") as run, scratch_folder(workspace) as scratch:
            run.inputs = [file.name for file in (*mesh, *files)]
            _load_citations(workspace, files, options, reload, summary, run, scratch)
            editions, refusals = parsing.result()
            written = store_editions(workspace, editions) if editions else []
            summary.mesh = {str(edition): len(editions[edition]) for edition in written}
            summary.refused += refusals
            run.counts, run.error = summary.counts(), "; ".join(summary.refused) or None
    if summary.added and not workspace.has(DESCRIPTORS):
        note(NO_MESH)
    return summary


def unload(workspace: Workspace, names: Sequence[str]) -> dict[str, int]:
    """Leaves `citations` as it would be had these files never been loaded."""
    with job(workspace, "unload") as run, scratch_folder(workspace) as scratch:
        loaded = listing.reconciled_files(workspace)
        named = [listing.find_loaded(loaded, name) for name in names]
        change = Change([r for r in loaded if r not in named], [r for r in loaded if r in named])
        nothing = tables.frame_of(REVISIONS, []).unionByName(tables.frame_of(CITATIONS, []), True)
        with step("Writing citations"):
            totals = revise(workspace, change, nothing, scratch)
        tables.upsert(workspace, FILES, [], change.withdrawn)
        run.inputs, run.counts = list(names), {"files": len(change.withdrawn)}
        run.counts |= {name: totals[name] for name in COUNTED}
        return run.counts


def _load_citations(
    workspace: Workspace,
    files: list[InputFile],
    options: ReadOptions,
    reload: Reload,
    summary: IngestSummary,
    run: Run,
    scratch: str,
) -> None:
    reading = json.dumps({"parser": PARSER_VERSION, **asdict(options)}, sort_keys=True)
    loaded = listing.reconciled_files(workspace)
    same = [row for row in loaded if row["reading"] == reading]
    settled = {"never": loaded, "if it would differ": same, "always": []}[reload]
    constraints = tables.constraints(workspace, CITATIONS)
    with run.timed("parse"):
        staged = stage(files, settled, options, constraints, scratch)
        if reload != "never" and (
            lost := listing.overtaken_ranks(workspace, loaded, staged.repeated)
        ):
            settled = [row for row in settled if row["nlm_number"] not in lost]
            staged = stage(files, settled, options, constraints, scratch)
    for line in lines_of(staged.summaries):
        note(line)
    summary.files, summary.already_loaded = len(staged.accepted), len(staged.repeated)
    summary.refused += staged.refusals
    # A file that was only copied or touched need not be read again tomorrow.
    times = {listing.identity(row): row["modified"] for row in staged.repeated if row["nlm_number"]}
    listed = [
        {**row, "modified": times[listing.identity(row)]}
        for row in loaded
        if times.get(listing.identity(row), row["modified"]) != row["modified"]
    ]
    if staged.rows is not None:
        load = max((row["load"] for row in loaded), default=0) + 1
        added = [row | {"load": load, "reading": reading} for row in staged.accepted]
        again = set(map(listing.identity, added))
        kept = [row for row in loaded if listing.identity(row) not in again]
        change = Change(kept, [row for row in loaded if listing.identity(row) in again], added)
        with run.timed("write"), step("Writing citations"):
            _write(
                workspace, change, staged.rows.withColumn("load", sql.lit(load)), summary, scratch
            )
        listed += [row | {"citations_version": workspace.version(CITATIONS)} for row in added]
    if set(map(listing.identity, listed)) & set(map(listing.identity, loaded)):
        tables.upsert(workspace, FILES, listed)
    elif listed:
        tables.append(workspace, FILES, listed)


def _write(
    workspace: Workspace, change: Change, rows: DataFrame, summary: IngestSummary, scratch: str
) -> None:
    year = baseline_year([*change.kept, *change.added])
    if year > baseline_year([*change.kept, *change.withdrawn]):
        note(f"The {year} baseline is complete, and replaces NLM's files of earlier years")
    totals = revise(workspace, change, rows.where("problem IS NULL"), scratch)
    summary.added, summary.revised, summary.deleted = map(totals.__getitem__, COUNTED)
    summary.records, summary.deletions, summary.rejected = (
        sum(file[name] for file in change.added) for name in ("records", "deletions", "rejects")
    )
    if checksums := {f["checksum"] for f in (*change.added, *change.withdrawn) if f["rejects"]}:
        bad = rows.where("problem IS NOT NULL").withColumnRenamed("problem", "reason")
        # The same bytes may come under two of NLM's names.
        bad = bad.select(REJECTS.names).dropDuplicates(list(REJECTS.key))
        tables.replace(workspace, REJECTS, bad, f"checksum IN ({', '.join(map(repr, checksums))})")
