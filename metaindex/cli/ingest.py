"""The `ingest` and `unload` commands."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from metaindex.cli import options
from metaindex.cli.options import Json, Workspace

if TYPE_CHECKING:
    from metaindex.pipeline.ingest.job import IngestSummary

app = typer.Typer()
CHANGED = "Citations: {added:,} added, {revised:,} revised, {deleted:,} deleted"


@app.command()
def ingest(
    workspace: Workspace,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH...", help="Files, folders, globs, URIs, or - for standard input."
        ),
    ] = None,
    mesh: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="MeSH descriptors, qualifiers or supplementary concepts. Repeatable.",
        ),
    ] = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    column: options.Columns = None,
    indexed_by: options.IndexedBy = None,
    keywords_as_headings: options.KeywordsAsHeadings = False,
    again: Annotated[
        bool, typer.Option("--again", help="Load the files even if they were loaded before.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Load citations and MeSH into a workspace. Repeating the command changes nothing."""
    from metaindex.formats.citations.options import ReadOptions
    from metaindex.pipeline.ingest import job

    reading = ReadOptions.from_flags(
        input_format, encoding, column, indexed_by, keywords_as_headings
    )
    summary = job.ingest(workspace, paths or [], mesh or [], reading, again)
    print(json.dumps(asdict(summary)) if as_json else describe(summary))
    for refusal in summary.refused:
        print(f"metaindex: refused {refusal}", file=sys.stderr)
    if summary.refused:
        raise typer.Exit(1)


@app.command()
def unload(
    workspace: Workspace,
    names: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Names, or the starts of checksums.")
    ],
    as_json: Json = False,
) -> None:
    """Take loaded files out of a workspace, and bring back what they replaced."""
    from metaindex.pipeline.ingest import job
    from metaindex.workspace.workspace import Workspace

    done = job.unload(Workspace.open(workspace), names)
    said = f"Files unloaded: {done['files']:,}\n{CHANGED.format(**done)}"
    print(json.dumps(done) if as_json else said)


def describe(summary: "IngestSummary") -> str:
    lines = [f"{edition}: {count:,}" for edition, count in summary.mesh.items()]
    if summary.files:
        lines += [
            f"Files loaded: {summary.files:,}"
            f" ({summary.records:,} records, {summary.deletions:,} deletion notices)",
            CHANGED.format(**summary.counts()),
        ]
    if summary.rejected:
        lines.append(f"Records set aside: {summary.rejected:,} (the rejects table says why)")
    if summary.already_loaded:
        lines.append(f"Files loaded before, and skipped: {summary.already_loaded:,}")
    return "\n".join(lines) or "Nothing changed."
