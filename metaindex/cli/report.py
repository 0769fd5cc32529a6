"""The `report` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli import options

app = typer.Typer()


@app.command()
def report(
    workspace: options.Workspace,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH...]", help="Labelled files. Default: the held-out citations."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Another of the workspace's models.")
    ] = None,
    point: options.Point = "balanced",
    imports: options.Imports = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    column: options.Columns = None,
    indexed_by: options.IndexedBy = None,
    keywords_as_headings: options.KeywordsAsHeadings = False,
    as_json: options.Json = False,
) -> None:
    """Write one HTML page on a model: its measures, its choices, and every heading."""
    from metaindex.formats.citations.options import ReadOptions
    from metaindex.pipeline.evaluation import evaluate, evaluate_unseen
    from metaindex.report.page import write_report
    from metaindex.workspace.opening import open_model

    opened = open_model(workspace, model, imports or [])
    result: dict | None
    if paths:
        reading = ReadOptions.from_flags(
            input_format, encoding, column, indexed_by, keywords_as_headings
        )
        result = evaluate(opened, workspace, paths, point, reading=reading)
    else:
        result = evaluate_unseen(opened, workspace, point)
    write_report(workspace, result, output, opened.indexer)
    written = {"report": str(output), "evaluation": result}
    print(json.dumps(written) if as_json else f"Wrote {output}")
