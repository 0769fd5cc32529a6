"""The `serve` command."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli import options
from metaindex.cli.startup import start_lean
from metaindex.errors import SetupError

app = typer.Typer()
EXTRA = ("fastapi", "fastapi_offline", "uvicorn", "python_multipart", "prometheus_client")


@app.command()
def serve(
    workspace: options.ModelWorkspace = None,
    model: options.Model = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but this machine's own needs --tokens.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    tokens: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A name and a token on each line.")
    ] = None,
    reviews: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to keep reviews. Default: in the workspace, or else your data folder.",
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Let this site's pages call Annif's API. Repeatable."),
    ] = None,
) -> None:
    """Serve an HTTP API, and a page for reviewing headings. Needs no Java."""
    if not all(map(find_spec, EXTRA)):
        raise SetupError("serve needs its extra: pip install '.[serve]' in the project's folder")
    start_lean()
    from metaindex.serve import server

    server.serve(workspace, model, host, port, tokens, reviews, allow_origin or ())
