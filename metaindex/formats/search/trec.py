"""Reads TREC's topics, relevance judgments and runs, and writes runs."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from metaindex.errors import InputError
from metaindex.formats.io.source import Source
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.io.xml import iter_records, text_of

SEPARATOR = re.compile(r"[\s,;]+")

# Both go by topic and then by document.
Run = dict[str, dict[str, float]]
Grades = dict[str, dict[str, int]]


class Topic(NamedTuple):
    number: str
    disease: str
    gene: str
    demographic: str
    place: str


class Qrels(NamedTuple):
    """`strata` is empty unless the judgments are of a stratified sample."""

    grades: Grades
    strata: dict[str, dict[str, str]]

    def judged(self) -> Grades:
        return {
            topic: {document: grade for document, grade in grades.items() if grade >= 0}
            for topic, grades in self.grades.items()
        }


def read_topics(path: Path) -> list[Topic]:
    topics: dict[str, Topic] = {}
    with open_bytes(path, str(path)) as stream:
        for element in iter_records(stream, str(path), ("topics", "topic"), ("topic",)):
            place = f"{path}, line {element.sourceline}"
            number = _topic_number(element.get("number", "").strip())
            if len(number.split()) != 1:
                raise InputError(f'{place}: the topic needs a number, as in <topic number="1">')
            if number in topics:
                raise InputError(f"{place}: topic {number} is given twice")
            disease, gene, demographic = (
                ", ".join(text_of(part) for part in element if str(part.tag).lower() == tag)
                for tag in ("disease", "gene", "demographic")
            )
            topics[number] = Topic(number, disease, gene, demographic, place)
    if not topics:
        raise InputError(f"{path}: holds no <topic>")
    return list(topics.values())


def read_qrels(path: Path) -> Qrels:
    """Lines are `topic 0 document grade`, or `topic 0 document stratum grade` for a sample."""
    qrels = Qrels({}, {})
    for place, cells in _rows(path, (4, 5), "topic 0 document [stratum] grade"):
        topic, document = _topic_number(cells[0]), cells[2]
        grade = _number(cells[-1], "grade", place)
        if not grade.is_integer() or abs(grade) > 100:
            raise InputError(f"{place}: the grade {cells[-1]!r} is not a whole number up to 100")
        if qrels.grades.setdefault(topic, {}).setdefault(document, int(grade)) != grade:
            raise InputError(f"{place}: {document} has another grade above, for topic {topic}")
        if len(cells) == 5:
            qrels.strata.setdefault(topic, {})[document] = cells[3]
    return qrels


def read_run(path: Path) -> tuple[str, Run]:
    """Gives the run's tag and its scores. As in trec_eval, the rank column is not used."""
    run: Run = {}
    tag = ""
    for place, cells in _rows(path, (6,), "topic Q0 document rank score tag"):
        scores = run.setdefault(_topic_number(cells[0]), {})
        if cells[2] in scores:
            raise InputError(f"{place}: {cells[2]} is listed twice for topic {cells[0]}")
        scores[cells[2]], tag = _number(cells[4], "score", place), tag or cells[5]
    return tag, run


def run_lines(topic: str, ranking: Iterable[tuple[str, float]], tag: str) -> Iterator[str]:
    for rank, (document, score) in enumerate(ranking, 1):
        yield f"{topic} Q0 {document} {rank} {score:.6f} {tag}\n"


def _topic_number(text: str) -> str:
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def _number(text: str, what: str, place: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{place}: the {what} {text!r} is not a number")
    return value


def _rows(path: Path, widths: tuple[int, ...], layout: str) -> Iterator[tuple[str, list[str]]]:
    width = 0
    with open_bytes(path, str(path)) as stream:
        for number, line in Source(stream, str(path)).lines():
            cells = [cell.strip('"') for cell in SEPARATOR.split(line) if cell.strip('"')]
            if not cells or cells[0].startswith("#"):
                continue
            place = f"{path}, line {number}"
            if len(cells) not in ((width,) if width else widths):
                expected = f"{width}, as above" if width else f"`{layout}`"
                raise InputError(f"{place}: found {len(cells)} columns; expected {expected}")
            width = len(cells)
            yield place, cells
    if not width:
        raise InputError(f"{path}: the file is empty; expected lines of `{layout}`")
