"""The `models` commands."""

import json
import re
from dataclasses import asdict
from typing import Annotated, Any

import typer

from metaindex.cli.options import Imports, Json, Point, Workspace
from metaindex.cli.train import describe_scoring
from metaindex.errors import InputError

app = typer.Typer(help="List, compare, promote and export models.", no_args_is_help=True)

ModelId = Annotated[str, typer.Argument(metavar="ID", help="As `models list` prints it.")]
Rescore = Annotated[bool, typer.Option("--rescore", help="Then score every citation again.")]
SIGNIFICANT = 0.05
# A bare number is megabytes.
SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i)?b?)?")


@app.command("list")
def list_models(workspace: Workspace, as_json: Json = False) -> None:
    """Show the workspace's models, and which is current."""
    from metaindex.pipeline import models
    from metaindex.report.terminal import print_rows
    from metaindex.workspace.workspace import Workspace

    found = models.list_models(Workspace.open(workspace))
    if as_json:
        print(json.dumps(found))
    elif found:
        rows = [
            row | {"current": "yes" * row["current"], "MeSH": str(row["mesh_year"] or "")}
            for row in found
        ]
        columns = ("model", "current", "trained", "citations", "held_out", "headings", "MeSH")
        print_rows("Models", rows, columns)
    else:
        print("There is no model yet; `metaindex train` makes one.")


@app.command()
def compare(
    workspace: Workspace,
    challenger: ModelId,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH...]", help="Labelled files. Default: the workspace's."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the current model.")
    ] = None,
    point: Point = "balanced",
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Run a model and the current one on the same citations, which neither learned from."""
    from metaindex.pipeline import models
    from metaindex.workspace.workspace import Workspace

    opened = Workspace.open(workspace)
    result = models.compare(opened, challenger, against, paths or [], point, imports or [])
    print(json.dumps(result)) if as_json else print_comparison(result)


@app.command()
def promote(
    workspace: Workspace, model: ModelId, rescore: Rescore = False, as_json: Json = False
) -> None:
    """Make a model the current one."""
    from metaindex.pipeline import models
    from metaindex.workspace.workspace import Workspace

    _switched(workspace, models.promote(Workspace.open(workspace), model), rescore, as_json)


@app.command()
def rollback(workspace: Workspace, rescore: Rescore = False, as_json: Json = False) -> None:
    """Undo the latest promotion."""
    from metaindex.pipeline import models
    from metaindex.workspace.workspace import Workspace

    _switched(workspace, models.rollback(Workspace.open(workspace)), rescore, as_json)


@app.command()
def export(
    workspace: Workspace,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Such as mesh.metaindex.")],
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the current model.")
    ] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Prune the model to fit, as in 30MB.")
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Labelled files to measure that cost on. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a model as one file, for `suggest --model` and Python. It needs no Java."""
    from metaindex.pipeline import models
    from metaindex.workspace.workspace import Workspace

    size = None if max_size is None else _size_in_bytes(max_size)
    result = models.export(Workspace.open(workspace), file, model, size, test or [])
    if as_json:
        print(json.dumps(result))
        return
    print(f"Wrote {result['model']} to {file} ({result['bytes'] / 1e6:,.1f} MB).")
    if size:
        print(_describe_cost(result["cost"]))


@app.command()
def mesh(
    workspace: Workspace,
    since: Annotated[
        int | None, typer.Option(metavar="YEAR", help="Default: the year loaded before the newest.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the headings that the newest MeSH year added, renamed and deleted."""
    from metaindex.report.terminal import print_rows
    from metaindex.workspace.mesh_years import year_changes
    from metaindex.workspace.workspace import Workspace

    changes = year_changes(Workspace.open(workspace), since)
    if as_json:
        print(json.dumps(changes))
        return
    kinds = ("added", "renamed", "deleted")
    counts = ", ".join(f"{len(changes[kind]):,} {kind}" for kind in kinds)
    print(f"MeSH {changes['to']} against {changes['from'] or 'the undated file'}: {counts}.")
    for kind in kinds:
        print_rows(kind.capitalize(), changes[kind])


def _size_in_bytes(text: str) -> int:
    found = SIZE.fullmatch(text.strip().lower())
    if not found or not float(found[1]):
        raise InputError(f"--max-size {text}: give a size such as 30MB or 1.5GB")
    base = 1024 if found[3] else 1000
    return max(int(float(found[1]) * base ** (1 + "kmg".index(found[2] or "m"))), 1)


def _describe_cost(cost: dict[str, Any] | None) -> str:
    if cost is None:
        return "It fits with no pruning, so its headings are unchanged."
    if not cost["citations"]:
        return "It was pruned, and there are no citations to measure the cost on; add --test FILE."
    said = (
        f"On {cost['citations']:,} citations, {cost['agreement']:.1%} of headings are the same as"
        " before pruning."
    )
    if "micro_f" not in cost:
        return (
            f"{said}\nFor the cost in micro-F, give --test indexed citations that it has not seen."
        )
    before, after = cost["whole_micro_f"], cost["micro_f"]
    return (
        f"{said}\nOn {cost['judged']:,} that it has not seen, micro-F goes from {before:.4f} to"
        f" {after:.4f} ({after - before:+.4f})."
    )


def _switched(workspace: str, change: dict[str, Any], rescore: bool, as_json: bool) -> None:
    from metaindex.pipeline.score.job import score
    from metaindex.workspace.workspace import Workspace

    if not as_json:
        was = (
            "as before" if change["previous"] == change["current"] else f"not {change['previous']}"
        )
        print(f"The current model is {change['current']}, {was}.", flush=True)
    summary = score(Workspace.open(workspace), everything=True) if rescore else None
    if as_json:
        print(json.dumps(change | {"scoring": summary and asdict(summary)}))
    elif summary:
        print(describe_scoring(summary))
    else:
        print("Stored predictions stay as they are; `metaindex score --all` replaces them.")


def print_comparison(result: dict[str, Any]) -> None:
    from metaindex.report.terminal import print_rows

    ours, theirs = result["challenger"], result["incumbent"]
    columns = ("model", "micro_precision", "micro_recall", "micro_f", "macro_f")
    title = f"On {result['citations']:,} citations that neither model learned from"
    print_rows(f"{title}, over {result['headings']:,} headings", [ours, theirs], columns)
    print_rows("The headings that differ most", result["largest_changes"])
    print()
    for kind in ("micro", "macro"):
        gain, p = ours[f"{kind}_f"] - theirs[f"{kind}_f"], result[f"{kind}_p"]
        verdict = "better" if gain > 0 else "worse"
        verdict = verdict if p < SIGNIFICANT else "not significantly different"
        print(f"In {kind}-F, {ours['model']} is {verdict}: {gain:+.4f} (p = {p:.3f}).")
