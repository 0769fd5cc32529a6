"""The `nightly` and `maintain` commands."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from metaindex.cli.ingest import describe
from metaindex.cli.options import Imports, Json, Workspace
from metaindex.cli.train import LastPoint, describe_scoring

app = typer.Typer()


@app.command()
def nightly(
    workspace: Workspace,
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="The folder or URI that update files arrive in.")
    ],
    point: LastPoint = None,
    imports: Imports = None,
    allow_gaps: Annotated[
        bool, typer.Option("--allow-gaps", help="Exit with 0 though files are missing.")
    ] = False,
    all_files: Annotated[
        bool, typer.Option("--all-files", help="Also load files that are not named as NLM's are.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Ingest the unseen update files, take finished reviews, and score what is new or changed.

    Exit codes: 0 done; 1 failed; 3 done, but files are missing; 4 done, but a file was refused;
    75 another run is writing.
    """
    from metaindex.pipeline import nightly as job
    from metaindex.report.summaries import print_acceptance
    from metaindex.workspace.workspace import Workspace

    night = job.nightly(
        Workspace.open(workspace), folder, point, imports or [], allow_gaps, all_files
    )
    said = f"{describe(night.ingest)}\n{describe_scoring(night.scoring)}"
    print(json.dumps(asdict(night)) if as_json else said)
    if not as_json:
        print_acceptance(night.reviews.acceptance)
    for refusal in night.ingest.refused:
        print(f"metaindex: refused {refusal}", file=sys.stderr)
    for gap in night.missing:
        print(f"metaindex: missing {gap}", file=sys.stderr)
    raise typer.Exit(night.exit_code)


@app.command()
def maintain(
    workspace: Workspace,
    keep_days: Annotated[
        float,
        typer.Option(
            min=0, metavar="DAYS", help="Keep old files and unfinished trainings so long."
        ),
    ] = 7,
    as_json: Json = False,
) -> None:
    """Compact the tables, and remove old files that no model or audit needs."""
    from metaindex.pipeline import maintenance
    from metaindex.workspace.workspace import Workspace

    done = maintenance.maintain(Workspace.open(workspace), keep_days)
    said = (
        f"Compacted {done.compacted_files:,} files. Removed {done.removed_files:,} old files"
        f" ({done.removed_bytes / 1e6:,.1f} MB) and {len(done.abandoned_trainings)} unfinished"
        " trainings."
    )
    print(json.dumps(asdict(done)) if as_json else said)
