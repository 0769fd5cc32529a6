"""The `ingest` command."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from metaindex.cli.options import Encoding, InputFormat, Json, Workspace

if TYPE_CHECKING:
    from metaindex.pipeline.ingest.job import IngestSummary

app = typer.Typer()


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
            help="MeSH descriptors (XML or ASCII) or supplementary concepts (XML). Repeatable.",
        ),
    ] = None,
    input_format: InputFormat = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Load citations and MeSH into a workspace. Loading a file again changes nothing."""
    from metaindex.pipeline.ingest import job

    summary = job.ingest(workspace, paths or [], mesh or [], input_format, encoding)
    print(json.dumps(asdict(summary)) if as_json else describe(summary))
    for refusal in summary.refused:
        print(f"metaindex: refused {refusal}", file=sys.stderr)
    if summary.refused:
        raise typer.Exit(1)


def describe(summary: "IngestSummary") -> str:
    lines = [f"{edition}: {count:,}" for edition, count in summary.mesh.items()]
    if summary.files:
        lines += [
            f"Files loaded: {summary.files:,}"
            f" ({summary.records:,} records, {summary.deletions:,} deletion notices)",
            f"Citations: {summary.added:,} added, {summary.revised:,} revised,"
            f" {summary.deleted:,} deleted",
        ]
    if summary.rejected:
        lines.append(f"Records set aside: {summary.rejected:,} (the rejects table says why)")
    if summary.already_loaded:
        lines.append(f"Files loaded before, and skipped: {summary.already_loaded:,}")
    return "\n".join(lines) or "Nothing changed."
