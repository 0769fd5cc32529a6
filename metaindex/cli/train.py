"""The `train` and `score` commands."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from metaindex.cli import options
from metaindex.cli.options import Imports, Json, Workspace

if TYPE_CHECKING:
    from metaindex.pipeline.score.job import ScoreSummary

app = typer.Typer()

LastPoint = Annotated[
    str | None,
    typer.Option(
        metavar="precise|balanced|broad",
        help="Fewer and surer headings, or more. Default: as last time, else balanced.",
    ),
]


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
    from metaindex.pipeline.train import job
    from metaindex.report.summaries import print_training
    from metaindex.selection.settings import load_settings, parse_change
    from metaindex.workspace.workspace import Workspace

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
    point: LastPoint = None,
    limit: options.Limit = None,
    threshold: options.Threshold = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    most_specific: options.MostSpecific = False,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Assign headings to the citations that are new or changed, into the predictions table."""
    from metaindex.model.controls import Controls
    from metaindex.pipeline.score import job
    from metaindex.workspace.workspace import Workspace

    controls = Controls(limit, threshold, include or (), exclude or (), most_specific)
    summary = job.score(Workspace.open(workspace), everything, point, imports or [], controls)
    print(json.dumps(asdict(summary)) if as_json else describe_scoring(summary))


def describe_scoring(summary: "ScoreSummary") -> str:
    from metaindex.report.parts import PART_NAMES, audited_parts

    lines = [f"Scored {summary.scored:,} citations with {summary.model}."]
    if summary.removed:
        lines.append(f"Predictions of {summary.removed:,} deleted citations were removed.")
    if summary.audit:
        tp, fp, fn = (summary.audit[f"audit_{name}"] for name in ("tp", "fp", "fn"))
        lines.append(
            f"People have indexed {summary.audit['audited']:,} citations scored earlier."
            f" Those predictions had precision {tp / (tp + fp or 1):.3f},"
            f" recall {tp / (tp + fn or 1):.3f} and F {2 * tp / (2 * tp + fp + fn or 1):.3f}."
        )
        if parts := audited_parts(summary.audit):
            listed = ", ".join(f"{PART_NAMES[part].lower()} {f:.3f}" for part, f in parts.items())
            lines.append(f"F of the rest: {listed}.")
    if not summary.uniform:
        lines.append(
            "Earlier predictions were made with another model, operating point, controls, MeSH"
            " year or overrides file; `metaindex score --all` replaces them."
        )
    return "\n".join(lines)
