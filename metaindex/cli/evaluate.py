"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli import options

app = typer.Typer()


@app.command()
def evaluate(
    workspace: options.ModelWorkspace = None,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH...]", help="Labelled files. Default: the held-out citations."
        ),
    ] = None,
    model: options.Model = None,
    point: options.Point = "balanced",
    limit: options.Limit = None,
    threshold: options.Threshold = None,
    most_specific: options.MostSpecific = False,
    imports: options.Imports = None,
    tables: Annotated[
        bool, typer.Option("--tables", help="Print the paper's Tables 1 to 4, not the breakdowns.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write every table as CSV.")
    ] = None,
    include_trained: Annotated[
        bool, typer.Option("--include-trained", help="Count citations that the model learned from.")
    ] = False,
    all_indexing: Annotated[
        bool, typer.Option("--all-indexing", help="Count the workspace's machine-indexed ones too.")
    ] = False,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    column: options.Columns = None,
    indexed_by: options.IndexedBy = None,
    keywords_as_headings: options.KeywordsAsHeadings = False,
    as_json: options.Json = False,
) -> None:
    """Measure a model on citations it has not seen, beside each of its methods alone."""
    from metaindex.formats.citations.options import ReadOptions
    from metaindex.model.controls import Controls
    from metaindex.pipeline import evaluation
    from metaindex.report import summaries
    from metaindex.workspace import opening

    opened = opening.open_model(workspace, model)
    controls = Controls(limit, threshold, most_specific=most_specific)
    result = evaluation.evaluate(
        opened._replace(indexer=opened.indexer.with_controls(controls)),
        workspace,
        paths or [],
        point,
        imports=imports or [],
        include_trained=include_trained,
        all_indexing=all_indexing,
        reading=ReadOptions.from_flags(
            input_format, encoding, column, indexed_by, keywords_as_headings
        ),
    )
    if csv:
        summaries.write_tables(result, csv)
    if as_json:
        print(json.dumps(result))
        return
    summaries.print_evaluation(result, breakdowns=not tables)
    if tables:
        summaries.print_paper_tables(result)
    else:
        print("\nFor the paper's Tables 1 to 4, add --tables.")
