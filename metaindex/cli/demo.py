"""The `demo` command."""

import json
import shlex
import textwrap
from typing import Annotated, Any

import typer

from metaindex.cli.options import Json

app = typer.Typer()

# The outcome fits a terminal of 80 columns and 24 lines.
WIDTH, HEADINGS_SHOWN = 79, 8


@app.command()
def demo(
    workspace: Annotated[
        str, typer.Option("-w", "--workspace", help="Where the tables go.")
    ] = "metaindex-demo",
    as_json: Json = False,
) -> None:
    """Ingest, train, evaluate and score 50,000 real citations, and write a report."""
    from metaindex.report.demo import run_demo

    outcome = run_demo(workspace)
    print(json.dumps(outcome)) if as_json else _print_outcome(outcome, shlex.quote(workspace))


def _print_outcome(outcome: dict[str, Any], workspace: str) -> None:
    from metaindex.report.parts import PART_NAMES

    training, evaluation, example = outcome["training"], outcome["evaluation"], outcome["example"]
    measured = {"headings": evaluation["selection"], "check tags": evaluation["check_tags"]}
    measured |= {PART_NAMES[part].lower(): own for part, own in evaluation["complete"].items()}
    scores = ", ".join(f"{name} {own['micro_f']:.2f}" for name, own in measured.items())
    title = f"PMID {example['pmid']}, held out: {example['title']}"
    assigned = [row for row in example["headings"] if row["score"] is not None]
    given = [row for row in example["headings"] if row["indexer"]]
    agreed = sum(row in given for row in assigned)
    lines = [
        "",
        f"Learned from {training['citations']:,} citations, and scored {outcome['scored']:,}.",
        *textwrap.wrap(f"Micro-F on {evaluation['citations']:,} held out: {scores}.", WIDTH),
        "",
        textwrap.shorten(title, WIDTH, placeholder="..."),
        *map(_heading_line, assigned[:HEADINGS_SHOWN]),
        f"Of its {len(assigned)} headings, {agreed} are among the {len(given)} that NLM gave it.",
        "",
        f"Report: {outcome['report']}",
        "The citations are mostly of the 1970s, half with no abstract, and are courtesy",
        "of the U.S. National Library of Medicine. Next:",
        f"  metaindex evaluate -w {workspace}",
        "  metaindex quickstart -w work --dry-run",
    ]
    print("\n".join(lines))


def _heading_line(row: dict[str, Any]) -> str:
    mark = "also by NLM" if row["indexer"] else ""
    return f"  {row['score']:.2f}  {row['heading']:56.56}{mark}".rstrip()
