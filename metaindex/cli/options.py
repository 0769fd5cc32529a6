"""Options that several commands share."""

from typing import Annotated

import typer

Workspace = Annotated[
    str, typer.Option("-w", "--workspace", help="A folder, or any URI that Spark can write.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
