"""What `analyze` prints, and its grid as a spreadsheet."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metaindex.analysis import Analysis
from metaindex.formats.io.atomic import write_atomically
from metaindex.formats.results.listing import CONTROL
from metaindex.formats.results.outputs import write_table
from metaindex.report.terminal import output, print_rows

SHOWN, NARROWER_SHOWN, WIDEST_GRID = 15, 4, 40
FIGURES = ("count", "share", "background", "distinctiveness")


def print_analysis(result: Analysis) -> None:
    say, articles, headings = output().print, result["articles"], result["headings"]
    sources = Counter(article["source"] for article in articles)
    say(
        f"{len(articles):,} articles: {sources['indexed']:,} with their own headings,"
        f" {sources['suggested']:,} with suggested ones, and {sources['none']:,} with none."
    )
    if result["repeated"]:
        say(f"Left out: {result['repeated']:,} repeated records.")
    if unknown := result["unknown_headings"]:
        say(_plain(f"Not in the vocabulary, and left out: {'; '.join(unknown[:SHOWN])}."))
    rows = [
        {"no.": number} | {name: _plain(article[name]) for name in ("id", "source", "title")}
        for number, article in enumerate(articles, 1)
    ]
    print_rows("Articles", rows)
    for number, article in enumerate(articles, 1):
        if article["flag"]:
            say(_plain(f"Article {number} is flagged, {article['flag']}."))
    print_rows("Commonest headings", headings[:SHOWN], ("name", *FIGURES))
    distinctive = sorted(headings, key=lambda heading: -heading["distinctiveness"])[:SHOWN]
    print_rows("Most distinctive headings", distinctive, ("name", *FIGURES))
    _print_grid(distinctive, len(articles))
    print_rows("Where exploding finds more", list(map(_explosion, result["explosions"][:SHOWN])))
    _print_strategy(result["strategy"], articles)


def _print_grid(headings: list[dict[str, Any]], count: int) -> None:
    say = output().print
    if count > WIDEST_GRID:
        say("\nThe grid of headings by articles is too wide to show; write it with -o FILE.")
        return
    say("\nThose headings by article; * marks a major topic", style="bold")
    width = max(len(heading["name"]) for heading in headings)
    lines = [("", range(1, count + 1)), *((h["name"], _marks(h, count, ".")) for h in headings)]
    for name, cells in lines:
        say(f"{name:{width}}{''.join(f'{cell:>3}' for cell in cells)}", soft_wrap=True)


def _explosion(row: dict[str, Any]) -> dict[str, Any]:
    more = len(row["narrower"]) > NARROWER_SHOWN
    narrower = "; ".join([*row["narrower"][:NARROWER_SHOWN], *["..."] * more])
    counts = {"alone": row["count"], "exploded": row["exploded_count"]}
    return {"name": row["name"], **counts, "takes in": narrower}


def _print_strategy(strategy: dict[str, Any], articles: list[dict[str, Any]]) -> None:
    say = output().print
    if not strategy["concepts"]:
        say("\nNo heading sets these articles apart, so there is no strategy.")
        return
    say("\nDraft strategy for PubMed", style="bold")
    say(strategy["pubmed"], soft_wrap=True)
    say("\nFor Ovid", style="bold")
    for number, line in enumerate(strategy["ovid"].splitlines(), 1):
        say(f"{number}  {line}", soft_wrap=True)
    say(f"\nIt finds {len(strategy['found']):,} of the {len(articles):,} articles.")
    if guessed := sum(articles[at]["source"] == "suggested" for at in strategy["found"]):
        say(f"{guessed:,} of those are found by suggested headings, which a database may not have.")
    rows = [
        {"no.": missed["article"] + 1}
        | {name: _plain(articles[missed["article"]][name]) for name in ("id", "title")}
        | {"lacks concept": ", ".join(str(concept + 1) for concept in missed["lacks"])}
        for missed in strategy["missed"]
    ]
    print_rows("It would miss", rows)


def write_grid(result: Analysis, path: Path, format: str) -> None:
    """Every heading by every article, as csv, tsv or xlsx."""
    with write_atomically(path) as out:
        widths = [40, *[14] * (1 + len(FIGURES) + len(result["articles"]))]
        write_table(_grid(result), format, out, widths)


def _grid(result: Analysis) -> Iterator[list[object]]:
    articles = result["articles"]
    yield ["heading", "ui", *FIGURES, *(_plain(article["id"]) for article in articles)]
    for name in ("title", "source", "flag"):
        yield [f"({name})", *[""] * (1 + len(FIGURES)), *(_plain(a[name]) for a in articles)]
    for heading in result["headings"]:
        figures = (round(heading[name], 5) for name in FIGURES)
        yield [heading["name"], heading["ui"], *figures, *_marks(heading, len(articles), "")]


def _marks(heading: dict[str, Any], count: int, absent: str) -> list[str]:
    marks = dict.fromkeys(heading["articles"], "x") | dict.fromkeys(heading["major"], "*")
    return [marks.get(place, absent) for place in range(count)]


def _plain(text: str) -> str:
    return CONTROL.sub(" ", text)
