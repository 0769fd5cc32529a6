"""Shows results and scores in the terminal."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from metaindex.search.evaluation.measures import Evaluation
    from metaindex.search.patient import Patient
    from metaindex.search.ranking.passages import Passage
    from metaindex.search.results import Result, TrialFacts

STYLES = {"disease": "bold cyan", "gene": "bold yellow", "variant": "bold magenta"}
REASONS_SHOWN = 6
# Nearly every result has these, so they explain nothing.
UNREMARKABLE = ("not ", "age and sex")
# A record's text must not be able to drive the terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
CAUTION = "Only stated age and sex are checked. Read a trial's full criteria before relying on it."


def show_results(patient: "Patient", by_task: dict[str, list["Result"]]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_plain(f"Patient: {_described(patient)}"))
    for task, results in by_task.items():
        console.print(f"\n{task.capitalize()}", style="bold underline")
        if not results:
            console.print("Nothing matches.")
        for rank, result in enumerate(results, 1):
            title, *others = (_marked(p, console.is_terminal) for p in result.passages)
            console.print(Text.assemble(f"\n{rank:>2}. ", title))
            source = (result.id, result.venue, result.year, result.url)
            lines = [_plain(" · ".join(str(part) for part in source if part), "dim")]
            lines += _limits(result.trial) if result.trial else []
            lines += [
                Text.assemble((f"{passage.section.capitalize()}: ", "dim"), text)
                for passage, text in zip(result.passages[1:], others, strict=True)
            ]
            lines.append(_plain(f"Why ({result.score:.1f}): {_reasons(result.why)}", "dim"))
            for line in lines:
                console.print(Padding(line, (0, 0, 0, 4), expand=False))
    if by_task.get("trials"):
        console.print(f"\n{CAUTION}")


def _described(patient: "Patient") -> str:
    findings = [
        " ".join(
            ["no"] * f.absent + ["-".join(f.symbols) or f.description, *f.variants, *f.changes]
        )
        for f in patient.findings
    ]
    age = "age not given" if patient.age is None else f"age {patient.age:.3g}"
    return "; ".join([patient.disease, *findings, age, patient.sex or "sex not given"])


def _plain(text: str, style: str = "") -> Text:
    return Text(CONTROL.sub(" ", text), style)


def _marked(passage: "Passage", in_colour: bool) -> Text:
    """With no colour to show them, matches stand between asterisks."""
    text, at, edge = Text(), 0, "" if in_colour else "*"
    for mark in passage.highlights:
        text += _plain(passage.text[at : mark.start])
        text += _plain(edge + passage.text[mark.start : mark.end] + edge, STYLES[mark.kind])
        at = mark.end
    return text + _plain(passage.text[at:])


def _limits(trial: "TrialFacts") -> list[Text]:
    verdicts = trial.eligibility
    age = f"age {verdicts['age']} ({trial.stated_ages or 'not stated'})"
    sex = f"sex {verdicts['sex']} ({trial.stated_sex or 'not stated'})"
    style = "yellow" if verdicts["overall"] == "unknown" else "green"
    lines = [_plain(f"Limits: {age}; {sex}. Status: {trial.status or 'unknown'}", style)]
    warning = "Warning: names this disease or alteration only to exclude it"
    return lines + [Text(warning, "bold red")] * trial.may_exclude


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
