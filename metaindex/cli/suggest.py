"""The `suggest` command."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from metaindex.cli import options
from metaindex.cli.startup import start_lean

app = typer.Typer()
IN_FULL = "--explain-full"


class Command(TyperCommand):
    """`--explain` is a flag, so that a path may follow it, and yet takes `=full`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [IN_FULL if a == "--explain=full" else a for a in args])


@app.command(cls=Command)
def suggest(
    workspace: options.ModelWorkspace = None,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH...]", help="Files, folders, globs, or - for standard input."),
    ] = None,
    model: options.Model = None,
    text: Annotated[
        str | None, typer.Option(help="One citation: an abstract, or a title line and an abstract.")
    ] = None,
    output_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="table, jsonl, csv, tsv, xlsx, ris, pubmed (XML), nbib, marcxml, bioasq or mti."
            " Default: by the output's ending, or table.",
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Write to this file.")
    ] = None,
    add_column: Annotated[
        bool,
        typer.Option(
            "--add-column", help="Give a CSV or xlsx back as it came, with a column of headings."
        ),
    ] = False,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain",
            help="Give each heading's reasons; --explain=full adds statistics. Implies --review.",
        ),
    ] = False,
    in_full: Annotated[bool, typer.Option(IN_FULL, hidden=True)] = False,
    why_not: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING", help="Say why this name or UI was not given. Repeatable."),
    ] = None,
    review: Annotated[
        bool,
        typer.Option("--review", help="For indexed records, list what to add and what to doubt."),
    ] = False,
    point: options.Point = "balanced",
    limit: options.Limit = None,
    threshold: options.Threshold = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    most_specific: options.MostSpecific = False,
    imports: options.Imports = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    column: options.Columns = None,
    indexed_by: options.IndexedBy = None,
    keywords_as_headings: options.KeywordsAsHeadings = False,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Suggest headings for your own files or text. Needs no Java."""
    is_own_process = start_lean()
    from metaindex import suggest as job
    from metaindex.formats.citations.options import ReadOptions
    from metaindex.model.controls import Controls

    job.suggest(
        job.Request(
            workspace=workspace,
            model=model,
            imports=imports or [],
            point=point,
            controls=Controls(limit, threshold, include or (), exclude or (), most_specific),
            explain=explain or in_full,
            in_full=in_full,
            why_not=why_not or [],
            review=review,
            paths=paths or [],
            text=text,
            reading=ReadOptions.from_flags(
                input_format, encoding, column, indexed_by, keywords_as_headings
            ),
            add_column=add_column,
            may_fork=is_own_process and sys.platform == "linux",
            output=output,
            output_format=output_format or ("jsonl" if as_json else None),
        )
    )
