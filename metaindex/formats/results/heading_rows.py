"""Lays suggestions out as a table, one row for each heading of each citation."""

from collections.abc import Iterable, Iterator, Sequence

from metaindex.formats.results.suggestions import (
    Explanation,
    Heading,
    Review,
    Suggestion,
    evidence_of,
    rounded,
)

# Each column's width in a spreadsheet.
COLUMNS = {"id": 14, "title": 50, "ui": 12, "heading": 36, "score": 8, "method": 20, "problem": 20}
DETAILS = {"suggested": 10, "review": 12, "precision": 10, "reason": 50, "evidence": 80}
# The last two are the citation's, and stand on each of its rows.
COMPLETE = {"medline": 50, "major": 8, "publication_types": 30, "supplementary_concepts": 30}
OTHER_REVIEW = {"would_add_terms": 50, "doubted_terms": 50}


def columns(details: bool) -> dict[str, int]:
    return COLUMNS | (DETAILS | COMPLETE | OTHER_REVIEW if details else COMPLETE) | {"flag": 30}


def heading_rows(suggestions: Iterable[Suggestion], details: bool) -> Iterator[Sequence[object]]:
    """Starts with the header. A citation with no headings has one row, with none."""
    header = list(columns(details))
    yield header
    for suggestion in suggestions:
        citation = suggestion.citation
        # Python's csv may leave a carriage return unquoted, and so start a row with any text.
        start = (citation.pmid.replace("\r", " "), citation.title.replace("\r", " "))
        terms = [suggestion.publication_types, suggestion.supplementary_concepts]
        if details:
            review = suggestion.review or Review()
            terms += [review.would_add_terms, review.doubted_terms]
        end = ["; ".join(term.name for term in own or ()) for own in terms] + [suggestion.flag]
        if not suggestion.headings:
            row = (*start, "", "", "", "", citation.problem or "")
            yield (*row, *[""] * (len(header) - len(row) - len(end)), *end)
        if details:
            yield from ((*start, *cells, *end) for cells in _detailed(suggestion))
        else:
            yield from ((*start, *_cells(h), *_in_full(h), *end) for h in suggestion.headings)


def _cells(heading: Heading) -> tuple[object, ...]:
    return heading.ui, heading.name, rounded(heading.score), heading.method, ""


def _in_full(heading: Heading) -> tuple[str, str]:
    return heading.medline, {True: "yes", False: "no", None: ""}[heading.major]


def _detailed(suggestion: Suggestion) -> Iterator[tuple[object, ...]]:
    _, headings, review, why_not, *_ = suggestion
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
            "; ".join([*why.lines, *evidence_of(heading.subheadings)]),
            *_in_full(heading),
        )
