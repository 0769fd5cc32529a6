"""Loads citations and MeSH into a workspace.

A load is listed in `files` by its last commit. Every step before that can be repeated, so a run
that crashes is put right by running it again.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import (
    STANDARD_INPUT,
    STANDARD_INPUT_NAME,
    read_citations,
)
from metaindex.formats.citations.options import FORMATS, ReadOptions
from metaindex.pipeline.ingest.descriptors import NO_MESH, read_editions, store_editions
from metaindex.pipeline.ingest.revisions import Edits, begin_edits, plan_load
from metaindex.pipeline.ingest.staging import Reader, Staged, identities, stage
from metaindex.pipeline.spark.files import InputFile, list_files
from metaindex.pipeline.spark.progress import spark_step
from metaindex.pipeline.spark.tasks import frame_of
from metaindex.progress import note, step
from metaindex.workspace.nlm_files import FileRow, baseline_year, nlm_number
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import DESCRIPTORS, FILES, REJECTS
from metaindex.workspace.workspace import Run, Workspace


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


def ingest(
    workspace: Workspace | str,
    paths: Sequence[str | Path] = (),
    mesh_files: Sequence[str | Path] = (),
    input_format: str | None = None,
    encoding: str = "utf-8",
) -> IngestSummary:
    """Loads every good file; the caller must look at `refused`. Makes the workspace if need be."""
    if not paths and not mesh_files:
        raise InputError("nothing to ingest: name citation files, or a MeSH file with --mesh")
    if input_format and input_format.lower() not in FORMATS:
        raise InputError(f"--input-format {input_format}: choose from {', '.join(FORMATS)}")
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
        read = partial(read_citations, options=ReadOptions(input_format, encoding))
        return ingest_files(workspace, files, mesh, read)


def ingest_files(
    workspace: Workspace,
    files: list[InputFile],
    mesh: Sequence[InputFile] = (),
    read: Reader = read_citations,
) -> IngestSummary:
    # A folder of inputs may also hold the MeSH file, or the workspace itself.
    mesh_uris = {file.uri for file in mesh}
    files = [f for f in files if f.uri not in mesh_uris and not workspace.owns(f.uri)]
    summary = IngestSummary()
    # Commits to different tables mostly wait on one thread each, so they run side by side.
    with ThreadPoolExecutor() as pool:
        # MeSH is parsed while the JVM starts.
        editions = pool.submit(read_editions, mesh)
        with workspace.job("ingest") as run:
            run.inputs = [file.name for file in (*mesh, *files)]
            _together(
                lambda: _load_citations(workspace, files, read, summary, run),
                lambda: _load_mesh(workspace, editions, summary),
            )
            run.counts = {k: v for k, v in asdict(summary).items() if isinstance(v, int)}
            run.counts |= {"refused": len(summary.refused), "mesh": sum(summary.mesh.values())}
            run.error = "; ".join(summary.refused) or None
    if summary.added and not workspace.has(DESCRIPTORS):
        note(NO_MESH)
    return summary


def loaded_files(workspace: Workspace) -> list[FileRow]:
    return read_table(workspace, FILES).to_pylist()


def _together(first: Callable[[], None], *others: Callable[[], None]) -> None:
    """Returns or raises only once all have ended, so that nothing outlives the writer lock."""
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(other) for other in others]
        first()
        for future in running:
            future.result()


def _load_mesh(workspace: Workspace, parsed: Future[Any], summary: IngestSummary) -> None:
    editions, refusals = parsed.result()
    summary.refused += refusals
    if editions:
        written = store_editions(workspace, editions)
        summary.mesh = {str(edition): len(editions[edition]) for edition in written}


def _load_citations(
    workspace: Workspace, files: list[InputFile], read: Reader, summary: IngestSummary, run: Run
) -> None:
    loaded = loaded_files(workspace) if files else []
    # NLM's files are known by number and size, so that a folder of thousands is not read again.
    sizes = {(row["nlm_number"], row["size"]) for row in loaded if row["nlm_number"]}
    unseen = [file for file in files if (nlm_number(file.base_name), file.size) not in sizes]
    summary.already_loaded = len(files) - len(unseen)
    if not unseen:
        return
    known = {found for row in loaded for found in identities(row["nlm_number"], row["checksum"])}
    with workspace.scratch() as scratch, ThreadPoolExecutor(1) as beside:
        # Delta takes seconds to open its first table.
        edits = beside.submit(begin_edits, workspace)
        with run.timed("parse"), spark_step("Reading files", len(unseen)):
            staged = stage(unseen, known, scratch, read)
        summary.already_loaded += sum(report.repeated for report in staged.reports)
        summary.refused += [report.refusal for report in staged.reports if report.refusal]
        for report in staged.accepted:
            summary.files += 1
            summary.records += report.records
            summary.deletions += report.deletions
            summary.rejected += report.rejects
        if staged.accepted:
            with run.timed("write"), step("Writing citations"):
                totals = _apply(workspace, edits.result(), staged, loaded, scratch)
            summary.added, summary.revised = totals["added"], totals["revised"]
            summary.deleted = totals["deleted"]


def _apply(
    workspace: Workspace, edits: Edits, staged: Staged, loaded: list[FileRow], scratch: str
) -> dict[str, int]:
    load = max((row["load"] for row in loaded), default=0) + 1
    new = [asdict(report) | {"load": load} for report in staged.accepted]
    baseline = baseline_year([*loaded, *new])
    replaces = baseline > baseline_year(loaded)
    if replaces:
        note(f"The {baseline} baseline is complete, and replaces NLM's files of earlier years")
    plan = plan_load(edits, staged.words, load, baseline, replaces, scratch)
    _together(
        lambda: plan.write_citations(staged.records),
        plan.write_revisions,
        lambda: _write_rejects(workspace, staged),
    )
    workspace.append_rows(FILES, new)
    return plan.totals


def _write_rejects(workspace: Workspace, staged: Staged) -> None:
    if staged.rejects:
        files = [file for own in staged.rejects.values() for file in own]
        checksums = ",".join(f"'{checksum}'" for checksum in staged.rejects)
        rejects = frame_of(files, REJECTS.arrow_schema)
        workspace.replace_where(REJECTS, rejects, f"checksum IN ({checksums})")
