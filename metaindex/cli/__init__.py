"""The `metaindex` command. Each command parses arguments, calls one function and prints.

Commands import their work inside the function, so that `--help` starts at once.
"""

import sys

import typer

from metaindex.cli import (
    demo,
    download,
    evaluate,
    ingest,
    models,
    nightly,
    report,
    search,
    suggest,
    train,
)
from metaindex.errors import MetaindexError

app = typer.Typer(
    help="Assign MeSH headings to MEDLINE citations, with the best method for each heading.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (demo, download, ingest, train, evaluate, nightly, suggest, report):
    app.add_typer(commands.app)
app.add_typer(models.app, name="models")
app.add_typer(search.app, name="search")


def main() -> None:
    try:
        app()
    except MetaindexError as error:
        print(f"metaindex: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
