"""Shows results and scores in the terminal."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from metaindex.search.shortlist import wording
from metaindex.search.shortlist.reasons import AGAINST, FOR, TO_CHECK

if TYPE_CHECKING:
    from metaindex.search.api import Shortlist
    from metaindex.search.evaluation.measures import Evaluation
    from metaindex.search.ranking.passages import Passage
    from metaindex.search.results import Result

STYLES = {"disease": "bold cyan", "gene": "bold yellow", "variant": "bold magenta"}
REASONS_SHOWN = 6
# Nearly every result has these, so they explain nothing.
UNREMARKABLE = ("not ", "age and sex")
# A record's text must not be able to drive the terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
SIDE_STYLES = {FOR: "green", AGAINST: "red", TO_CHECK: "yellow"}


def show_shortlist(shortlist: "Shortlist") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if shortlist.name:
        console.rule(_plain(shortlist.name, "bold"))
    about = wording.patient_lines(shortlist.patient) | {"Filters": str(shortlist.filters)}
    for label, text in about.items():
        if text:
            console.print(_plain(f"{label}: {text}", "bold red" * label.startswith("Not")))
    for task, results in shortlist.results.items():
        console.print(f"\n{task.capitalize()}", style="bold underline")
        if not results:
            console.print("Nothing matches.")
        for rank, result in enumerate(results, 1):
            title = _marked(result.passages[0], console.is_terminal)
            console.print(Text.assemble(f"\n{rank:>2}. ", title))
            for line in _lines(result, console.is_terminal):
                console.print(Padding(line, (0, 0, 0, 4), expand=False))
    if shortlist.trials:
        console.print(f"\n{wording.CAUTION}")


def _lines(result: "Result", in_colour: bool) -> Iterator[Text]:
    yield _plain(" · ".join(filter(None, (wording.summary(result), result.url))), "dim")
    if warning := wording.warning(result):
        yield _plain(f"Warning. {warning}", "bold red")
    if result.trial:
        for label, text in wording.trial_lines(result.trial).items():
            yield _plain(f"{label}: {text}")
        for reason in result.trial.criteria:
            label = f"{reason.side.capitalize()} ({reason.topic}, {reason.section}): "
            yield Text.assemble(
                (label, SIDE_STYLES[reason.side]), _plain(wording.quoted(reason, result))
            )
    for passage in wording.further_passages(result):
        yield Text.assemble(
            (f"{passage.section.capitalize()}: ", "dim"), _marked(passage, in_colour)
        )
    yield _plain(f"Why ({result.score:.1f}): {_reasons(result.why)}", "dim")


def _plain(text: str, style: str = "") -> Text:
    return Text(CONTROL.sub(" ", text), style)


def _marked(passage: "Passage", in_colour: bool) -> Text:
    """With no colour to show them, matches stand between asterisks."""
    edge = "" if in_colour else "*"
    pieces = passage.pieces()
    return Text.assemble(
        *(_plain(edge + t + edge, STYLES[k]) if k else _plain(t) for t, k in pieces)
    )


def _reasons(why: dict[str, float]) -> str:
    """Sums the clauses for each part of the topic, and says where that part was found."""
    totals: dict[str, float] = {}
    places: dict[str, list[str]] = {}
    for name, value in why.items():
        part, place = name.split("/")
        if part.startswith(UNREMARKABLE):
            continue
        totals[part] = totals.get(part, 0) + value
        places.setdefault(part, []).extend(
            {place.removeprefix("named in ")} - {"anywhere", *places[part]}
        )
    largest = sorted(totals, key=totals.__getitem__, reverse=True)[:REASONS_SHOWN]
    where = {part: f" ({', '.join(places[part])})" if places[part] else "" for part in largest}
    return ", ".join(f"{part}{where[part]} {totals[part]:.1f}" for part in largest)


def show_scores(evaluations: Sequence["Evaluation"], per_topic: bool) -> None:
    measures = list(evaluations[0].scores)
    table = Table(box=None, pad_edge=False)
    for heading in ("Run", "Topic"):
        table.add_column(heading, overflow="fold")
    for measure in measures:
        table.add_column(measure, justify="right")
    for evaluation in evaluations:
        name, scores = _plain(evaluation.name), evaluation.scores
        for topic in scores["MAP"] if per_topic else ():
            values = (f"{scores[m][topic]:.4f}" if topic in scores[m] else "" for m in measures)
            table.add_row(name, _plain(topic), *values)
        table.add_row(name, "all", *(f"{mean:.4f}" for mean in evaluation.means.values()))
    Console(highlight=False).print(table)
