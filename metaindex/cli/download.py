"""The `download` command."""

import json
import re
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli.options import Json

app = typer.Typer()


class Kind(StrEnum):
    baseline = "baseline"
    updates = "updates"
    mesh = "mesh"


def _years(text: str) -> range:
    found = re.fullmatch(r"(\d{4})(?:\s*[-\N{EN DASH}:]\s*(\d{4}))?", text.strip())
    if not found or not (years := range(int(found[1]), int(found[2] or found[1]) + 1)):
        raise typer.BadParameter("write a year, or the first and the last, as in 2018-2020")
    return years


@app.command()
def download(
    kind: Annotated[Kind, typer.Argument(help="What to fetch.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to keep the files.")],
    url: Annotated[
        str | None,
        typer.Option("--url", "--mirror", help="The folder that lists the files, if not NLM's."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Take only this many files, from the first.")
    ] = None,
    newest: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take only this many, from the last.")
    ] = None,
    years: Annotated[
        range | None,
        typer.Option(parser=_years, metavar="FIRST-LAST", help="Only files of these years."),
    ] = None,
    supplementary: Annotated[
        bool, typer.Option("--supplementary", help="With mesh: also the supplementary concepts.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fetch PubMed's baseline or update files, or MeSH. Run it again to resume or catch up."""
    from metaindex.download import nlm as job

    summary = job.download(kind.value, folder, url, limit, supplementary, newest, years)
    if as_json:
        print(json.dumps(asdict(summary)))
    else:
        print(f"Files fetched: {len(summary.fetched):,} ({summary.bytes / 1e6:,.1f} MB)")
        print(f"Files already in {folder}: {summary.already_present:,}")
    for failure in summary.failed:
        print(f"metaindex: {failure}", file=sys.stderr)
    if summary.failed:
        raise typer.Exit(1)
