"""The `quickstart` command."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli.models import print_comparison
from metaindex.cli.options import Json, Workspace

app = typer.Typer()


@app.command()
def quickstart(
    workspace: Workspace,
    citations: Annotated[
        int, typer.Option(min=100, metavar="N", help="About how many citations to learn from.")
    ] = 1_000_000,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would fetch and need, and stop.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to keep NLM's files. Default: nlm, in a local W."),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option("--mirror", "--url", metavar="URL", help="A server that has NLM's paths."),
    ] = None,
    mesh_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The folder of MeSH, if it is elsewhere.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fetch MeSH and the newest citations that people indexed, and train a model on them.

    Run it again to resume.
    """
    from metaindex.pipeline import quickstart as job
    from metaindex.report.summaries import print_training

    outcome = job.quickstart(workspace, citations, folder, mirror, mesh_url, dry_run)
    if as_json:
        print(json.dumps(outcome))
    elif not dry_run:
        print_training(outcome["training"])
        print(f"\nThe built-in model is {outcome['comparison']['incumbent']['model']}.")
        print_comparison(outcome["comparison"])
        print(f"\nTo use it:\n  metaindex suggest -w {shlex.quote(workspace)} FILE")
        print(f"Every night, to index NLM's new citations:\n  {outcome['nightly']}")
