"""Writes suggestions for a person to read in a terminal, a citation at a time."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from metaindex.formats.results.suggestions import SIMILAR, Heading, Suggestion, evidence_of

# A file's text must not move the cursor or retitle the terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
WIDEST = 110
WIDEST_NAME = 70
INDENT = " " * 9


def write_listing(suggestions: Iterable[Suggestion], out: TextIO) -> None:
    width = max(min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST), 40)
    gap = ""
    for suggestion in suggestions:
        lines = (CONTROL.sub(" ", line).rstrip() for line in _lines(suggestion, width))
        out.write(gap + "\n".join(lines) + "\n")
        gap = "\n"


def _lines(suggestion: Suggestion, width: int) -> Iterator[str]:
    citation, headings, review, why_not, types, concepts, flag, _ = suggestion
    opening = f"{citation.pmid}  {citation.title or citation.abstract}"
    room = max(width, len(citation.pmid) + 30)
    yield opening if len(opening) <= room else f"{opening[: room - 3]}..."
    if citation.problem or citation.deleted:
        yield f"  Not indexed: {citation.problem or 'this is a deletion notice'}"
        return
    if flag:
        yield f"  Flagged, {flag}. It gets only headings that it names."
    asked = [heading for heading, _ in why_not]
    listed = [*headings, *(review.doubts if review else ()), *asked]
    others = {"Publication types": types, "Supplementary concepts": concepts}
    if review:
        others |= {"Would also add": review.would_add_terms, "Also doubts": review.doubted_terms}
    terms = [*(types or ()), *(concepts or ())]
    names = [*(heading.medline for heading in listed), *(term.name for term in terms)]
    # A long run of subheadings pushes its own line out, and not the others.
    name_width = max(len(name) for name in ("Heading", *names) if len(name) <= WIDEST_NAME)
    ui_width = max([len("UI"), *(len(heading.ui) for heading in listed)])

    def row(score: str, name: str, ui: str, method: str) -> str:
        return f"  {score:>5}  {name:{name_width}}  {ui:{ui_width}}  {method}"

    def rows(group: Sequence[Heading], answer: str = "") -> Iterator[str]:
        for heading in group:
            yield row(f"{heading.score:.2f}", heading.medline, heading.ui, heading.method)
            yield from points([answer, *_reasons(heading)])

    def points(lines: Sequence[str]) -> Iterator[str]:
        for line in filter(None, lines):
            yield from textwrap.wrap(
                line,
                width,
                initial_indent=f"{INDENT}- ",
                subsequent_indent=f"{INDENT}  ",
                break_on_hyphens=False,
                max_lines=1 if line.startswith(SIMILAR) else None,
                placeholder="...",
            )

    yield row("Score", "Heading", "UI", "Method") if listed else "  No headings"
    if review:
        added = {heading.ui for heading in review.would_add}
        agreed = [heading for heading in headings if heading.ui not in added]
        groups = {"Agrees with": agreed, "Would add": review.would_add, "Doubts": review.doubts}
        for title, group in groups.items():
            yield from [f"  {title}:", *rows(group)] if group else ()
        if review.unknown:
            yield f"  Not in the vocabulary: {'; '.join(review.unknown)}"
    else:
        yield from rows(headings)
    for title, own in others.items():
        yield from [f"  {title}:"] if own else ()
        for term in own or ():
            yield row(f"{term.score:.2f}", term.name, term.ui, "")
            yield from points(term.evidence)
    if why_not:
        yield "  Why not:"
    for heading, answer in why_not:
        yield from rows([heading], answer)


def _reasons(heading: Heading) -> list[str]:
    if not (why := heading.explanation):
        return []
    known = why.precision is not None
    precision = f" Its cross-validated precision here is {why.precision:.2f}." if known else ""
    return [*why.lines, (why.reason + precision).strip(), *evidence_of(heading.subheadings)]
