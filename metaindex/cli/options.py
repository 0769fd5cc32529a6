"""Options that several commands share."""

from typing import Annotated

import typer

Workspace = Annotated[
    str, typer.Option("-w", "--workspace", help="A folder, or any URI that Spark can write.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Point = Annotated[
    str,
    typer.Option(
        metavar="precise|balanced|broad", help="Fewer and surer headings, or more of them."
    ),
]
Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="NAME=PATH",
        help="Predictions made elsewhere: MTI output, BioASQ or a table. Repeatable.",
    ),
]
InputFormat = Annotated[
    str | None, typer.Option(metavar="NAME", help="The files' format, if it is not recognised.")
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The encoding of text files.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="The column or JSON key of a field, as in title=Headline. Repeatable.",
    ),
]
IndexedBy = Annotated[
    str | None,
    typer.Option(
        metavar="human|curated|automated", help="Who gave the headings, where a file does not say."
    ),
]
KeywordsAsHeadings = Annotated[
    bool,
    typer.Option(
        "--keywords-as-headings", help="The records' keywords are MeSH, as in a library's own RIS."
    ),
]
ModelWorkspace = Annotated[
    str | None,
    typer.Option("-w", "--workspace", help="Use this workspace's model, and not the built-in one."),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="FILE|ID", help="An exported model, or another of the workspace's."),
]

Limit = Annotated[
    int | None, typer.Option(metavar="N", help="At most this many headings, the surest first.")
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="SCORE", help="Assign what scores at least this, in place of --point."),
]
BRANCH = "A letter, tree number or heading. Repeatable."
Include = Annotated[
    list[str] | None, typer.Option(metavar="BRANCH", help=f"Only this branch of MeSH. {BRANCH}")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="BRANCH", help=f"Not this branch of MeSH. {BRANCH}")
]
MostSpecific = Annotated[
    bool, typer.Option("--most-specific", help="Leave out a heading if one below it is assigned.")
]
