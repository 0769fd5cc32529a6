"""The `analyze` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli import options
from metaindex.cli.startup import start_lean
from metaindex.errors import InputError

app = typer.Typer()


@app.command()
def analyze(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="The seed articles, in any input format."),
    ],
    workspace: options.ModelWorkspace = None,
    model: options.Model = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Also write the whole grid: xlsx, csv or tsv."
        ),
    ] = None,
    point: options.Point = "balanced",
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    column: options.Columns = None,
    keywords_as_headings: options.KeywordsAsHeadings = False,
    as_json: options.Json = False,
) -> None:
    """Show the headings that a set of articles shares, and draft a search. Needs no Java."""
    start_lean()
    from metaindex import analysis
    from metaindex.formats.citations.inputs import input_files, read_each
    from metaindex.formats.citations.options import ReadOptions
    from metaindex.formats.results.outputs import table_format
    from metaindex.progress import note
    from metaindex.report.analysis import print_analysis, write_grid
    from metaindex.workspace.opening import open_model

    files, format = input_files(paths), output and table_format(output)
    if output and output.is_file() and any(file and output.samefile(file) for file in files):
        raise InputError(f"{output}: is also an input; write the grid to another file")
    reading = ReadOptions.from_flags(input_format, encoding, column, None, keywords_as_headings)
    records = read_each(files, reading, lambda summary: note(str(summary)))
    indexer = open_model(workspace, model).indexer
    result = analysis.analyze((citation for _, citation in records), indexer, point)
    if output and format:
        write_grid(result, output, format)
    if as_json:
        print(json.dumps(result))
    else:
        print_analysis(result)
