"""Lays suggestions out as a table, one row for each heading of each citation."""

from collections.abc import Iterable, Iterator, Sequence

from metaindex.formats.results.suggestions import Explanation, Heading, Suggestion, rounded

# Each column's width in a spreadsheet.
COLUMNS = {"id": 14, "title": 50, "ui": 12, "heading": 36, "score": 8, "method": 20, "problem": 20}
DETAILS = {"suggested": 10, "review": 12, "precision": 10, "reason": 50, "evidence": 80}


def columns(details: bool) -> dict[str, int]:
    return COLUMNS | DETAILS if details else COLUMNS


def heading_rows(suggestions: Iterable[Suggestion], details: bool) -> Iterator[Sequence[object]]:
    """Starts with the header. A citation with no headings has one row, with none."""
    header = list(columns(details))
    yield header
    for suggestion in suggestions:
        citation = suggestion.citation
        # Python's csv may leave a carriage return unquoted, and so start a row with any text.
        start = (citation.pmid.replace("\r", " "), citation.title.replace("\r", " "))
        if not suggestion.headings:
            row = (*start, "", "", "", "", citation.problem or "")
            yield row + ("",) * (len(header) - len(row))
        if details:
            yield from ((*start, *cells) for cells in _detailed(suggestion))
        else:
            yield from ((*start, *_cells(heading)) for heading in suggestion.headings)


def _cells(heading: Heading) -> tuple[object, ...]:
    return heading.ui, heading.name, rounded(heading.score), heading.method, ""


def _detailed(suggestion: Suggestion) -> Iterator[tuple[object, ...]]:
    _, headings, review, why_not = suggestion
    verdicts = {}
    listed = {heading.ui: heading for heading in headings}
    suggested = set(listed)
    if review:
        verdicts = dict.fromkeys(listed, "agrees")
        for verdict, group in (("would add", review.would_add), ("doubts", review.doubts)):
            for heading in group:
                verdicts[heading.ui] = verdict
                listed.setdefault(heading.ui, heading)
    answers = {heading.ui: answer for heading, answer in why_not}
    for heading, _ in why_not:
        listed.setdefault(heading.ui, heading)
    for ui, heading in listed.items():
        why = heading.explanation or Explanation()
        yield (
            *_cells(heading),
            "yes" if ui in suggested else "no",
            verdicts.get(ui, ""),
            "" if why.precision is None else rounded(why.precision),
            answers.get(ui, why.reason),
            "; ".join(why.evidence),
        )
