"""Options that the `search` commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Task(StrEnum):
    abstracts = "abstracts"
    trials = "trials"


OneTask = Annotated[Task, typer.Option(case_sensitive=False, help="What to rank.")]
AnyTask = Annotated[Task | None, typer.Option(case_sensitive=False, help="Only one of the two.")]
Topics = Annotated[Path, typer.Argument(metavar="TOPICS", help="TREC Precision Medicine XML.")]
PresetName = Annotated[
    str,
    typer.Option(
        "--preset",
        metavar="NAME",
        help="default; medsimp, medcreat, medcomp or pubtator for abstracts;"
        " mayoctsimp, mayoctscreat or mayoctcomp for trials.",
    ),
]
WeightsFile = Annotated[
    Path | None, typer.Option("--weights", metavar="FILE", help="Weights from `search tune`.")
]
Qrels = Annotated[
    list[Path],
    typer.Option(
        "--qrels", metavar="FILE", help="Judgments. Repeat it to add sampled ones, for infNDCG."
    ),
]
Plot = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Draw a plot: .png, .svg or .pdf.")
]
