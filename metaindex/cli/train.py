"""The `train` and `score` commands."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from metaindex.cli.options import Imports, Json, Point, Workspace

app = typer.Typer()


@app.command()
def train(
    workspace: Workspace,
    profile: Annotated[
        str, typer.Option(metavar="default|paper|FILE", help="The methods and the protocol.")
    ] = "default",
    headings: Annotated[
        str, typer.Option(metavar="all|check-tags|FILE", help="The headings to learn.")
    ] = "all",
    holdout: Annotated[
        float | None,
        typer.Option(metavar="FRACTION", help="Keep this share, the newest, for `evaluate`."),
    ] = None,
    imports: Imports = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as measure=f2."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Cross-validate the methods, choose one for each heading, and store the model."""
    from metaindex.pipeline import train as job
    from metaindex.pipeline.workspace import Workspace
    from metaindex.report.summaries import print_training
    from metaindex.selection.settings import load_settings, parse_change

    given = dict(map(parse_change, changes or [])) | (
        {} if holdout is None else {"holdout": holdout}
    )
    settings = load_settings(profile, given)
    manifest = job.train(Workspace.open(workspace), settings, headings, imports or [])
    print(json.dumps(manifest)) if as_json else print_training(manifest)


@app.command()
def score(
    workspace: Workspace,
    everything: Annotated[
        bool, typer.Option("--all", help="Score every citation again, as after a promotion.")
    ] = False,
    point: Point = "balanced",
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Assign headings to the citations that are new or changed, into the predictions table."""
    from metaindex.pipeline import score as job
    from metaindex.pipeline.workspace import Workspace

    summary = job.score(Workspace.open(workspace), everything, point, imports or [])
    removed = f" Predictions of {summary.removed:,} deleted citations were removed."
    said = f"Scored {summary.scored:,} citations with {summary.model}." + removed * bool(
        summary.removed
    )
    print(json.dumps(asdict(summary)) if as_json else said)
