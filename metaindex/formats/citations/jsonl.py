"""Reads citations from JSON Lines, and writes suggestions as JSON Lines."""

from collections.abc import Iterable, Iterator
from typing import IO

import orjson

from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import Layout, Row
from metaindex.formats.results.suggestions import Heading, Suggestion, Term, rounded

OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


def read_jsonl(source: Source, layout: Layout) -> Iterator[Row]:
    for number, line in source.lines():
        if line.isspace() or not line:
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            yield Row(number, {}, f"the line is not JSON ({error.msg}, column {error.pos + 1})")
            continue
        if isinstance(record, dict):
            yield layout.row(number, record)
        else:
            yield Row(number, {}, "the line is not a JSON object")


def write_jsonl(suggestions: Iterable[Suggestion], out: IO[bytes]) -> None:
    for suggestion in suggestions:
        out.write(orjson.dumps(as_json(suggestion), option=OPTIONS))


def as_json(suggestion: Suggestion) -> dict[str, object]:
    citation, headings, review, why_not, types, concepts, flag, is_reviewed = suggestion
    record: dict[str, object] = {"id": citation.pmid, "headings": list(map(_heading, headings))}
    if types is not None and concepts is not None:
        record["publication_types"] = list(map(_term, types))
        record["supplementary_concepts"] = list(map(_term, concepts))
    if flag:
        record["flag"] = flag
    if is_reviewed:
        record["reviewed"] = True
    if citation.problem:
        record |= {"problem": citation.problem, "line": citation.line}
    if citation.deleted:
        record["deleted"] = True
    if review:
        record["would_add"] = list(map(_heading, review.would_add))
        record["doubts"] = list(map(_heading, review.doubts))
        if review.unknown:
            record["unknown_headings"] = review.unknown
        if types is not None:
            record["would_add_terms"] = list(map(_term, review.would_add_terms))
            record["doubted_terms"] = list(map(_term, review.doubted_terms))
    if why_not:
        record["why_not"] = [_heading(heading) | {"answer": answer} for heading, answer in why_not]
    return record


def _heading(heading: Heading) -> dict[str, object]:
    ui, name, score, method, explanation, _, major, major_score, subheadings = heading
    record: dict[str, object] = {
        "ui": ui,
        "name": name,
        "score": rounded(score),
        "method": method,
    }
    if subheadings is not None:
        record["major"] = major
        record["major_score"] = None if major_score is None else rounded(major_score)
        record["subheadings"] = [_term(term) | {"major": term.major} for term in subheadings]
    if explanation:
        precision = explanation.precision
        record["explanation"] = explanation._asdict() | {
            "precision": None if precision is None else rounded(precision),
            "spans": [span._asdict() for span in explanation.spans],
            "similar": [{"id": pmid, "title": title} for pmid, title in explanation.similar],
        }
    return record


def _term(term: Term) -> dict[str, object]:
    record: dict[str, object] = {"ui": term.ui, "name": term.name, "score": rounded(term.score)}
    if term.kind:
        record["kind"] = term.kind
    if term.evidence:
        record["evidence"] = term.evidence
    return record
