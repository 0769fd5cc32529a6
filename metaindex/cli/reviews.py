"""The `reviews` commands."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli import options

app = typer.Typer(help="Review headings in a spreadsheet. Needs no Java.", no_args_is_help=True)
CONFLICTS = 4


@app.command()
def export(
    workspace: options.Workspace,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A new xlsx, csv or tsv file.")
    ],
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH...]", help="Default: the workspace's new citations."),
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many of those, least certain first.")
    ] = 50,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    column: options.Columns = None,
    keywords_as_headings: options.KeywordsAsHeadings = False,
) -> None:
    """Write suggestions as a sheet, with a column for your decisions."""
    from metaindex import reviewing
    from metaindex.formats.citations.options import ReadOptions
    from metaindex.workspace.workspace import Workspace

    reading = ReadOptions.from_flags(input_format, encoding, column, None, keywords_as_headings)
    written = reviewing.export_sheet(Workspace.open(workspace), paths or [], output, count, reading)
    print(f"Wrote {written:,} citations to {output}. Put yes or no under `decision`, and then run:")
    print("metaindex reviews import -w WORKSPACE --reviewer NAME FILE")


@app.command("import")
def import_(
    workspace: options.Workspace,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A sheet from `reviews export`.")],
    reviewer: Annotated[str, typer.Option(metavar="NAME", help="Whose decisions these are.")],
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Store a sheet's decisions, for the next `train` or `nightly`.

    Exit codes: 0 done; 1 nothing stored; 4 done, but for citations that someone else has changed.
    """
    from metaindex import reviewing
    from metaindex.workspace.workspace import Workspace

    summary = reviewing.import_sheet(Workspace.open(workspace), path, reviewer, encoding)
    said = (
        f"Citations: {summary.finished:,} finished, {summary.unfinished:,} with rows still to"
        f" decide, and {summary.unchanged:,} unchanged."
    )
    print(json.dumps(asdict(summary)) if as_json else said)
    for conflict in summary.conflicts:
        print(f"metaindex: not stored: {conflict}", file=sys.stderr)
    raise typer.Exit(CONFLICTS if summary.conflicts else 0)


@app.command()
def status(workspace: options.Workspace, as_json: options.Json = False) -> None:
    """Show how many reviews are finished, and which headings they reject."""
    from metaindex import reviewing
    from metaindex.report.summaries import print_acceptance
    from metaindex.workspace.workspace import Workspace

    found = reviewing.status(Workspace.open(workspace))
    if as_json:
        print(json.dumps(found))
    else:
        print(f"Reviews: {found['finished']:,} finished, and {found['unfinished']:,} begun.")
        print_acceptance(found["acceptance"])
