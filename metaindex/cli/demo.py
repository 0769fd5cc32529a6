"""The `demo` command."""

import json
import shlex
from typing import Annotated, Any

import typer

from metaindex.cli.options import Json

app = typer.Typer()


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
    from metaindex.report.summaries import print_evaluation, print_training
    from metaindex.report.terminal import print_rows

    print()
    print_training(outcome["training"])
    print()
    print_evaluation(outcome["evaluation"], breakdowns=False)
    example = outcome["example"]
    print_rows(f"PMID {example['pmid']}, held out: {example['title']}", example["headings"])
    print(
        f"""
Scored {outcome["scored"]:,} citations into the predictions table.
The report is {outcome["report"]}
Citations are courtesy of the U.S. National Library of Medicine. They are an old, partial copy.

The demo learns from 1970s citations, half with no abstract, and has no MeSH file. Try next:
  metaindex suggest -w {workspace} --explain --text "Insulin secretion in diabetic rats"
  metaindex evaluate -w {workspace} --tables
  metaindex train -w {workspace} --profile paper
  metaindex download mesh nlm        # then ingest --mesh, with recent citations, for real use"""
    )
