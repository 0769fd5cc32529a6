"""One citation under review: what was proposed for it, and what reviewers decided."""

import datetime
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from metaindex.formats.citations.record import HUMAN, Citation, in_medline_form, is_pmid
from metaindex.formats.results.suggestions import CHEMICAL, Heading, Suggestion, Term
from metaindex.mesh.check_tags import CHECK_TAGS

HEADING, PUBLICATION_TYPE = "heading", "publication type"
ACCEPTED, REJECTED, UNDECIDED = "accepted", "rejected", "undecided"
# The method of a heading that the model did not suggest.
BY_RECORD, BY_REVIEWER = "record", "reviewer"


class Entry(NamedTuple):
    """A heading, publication type or supplementary concept, as proposed or as decided."""

    ui: str
    name: str
    # HEADING, PUBLICATION_TYPE, or a concept's kind, such as Chemical.
    kind: str = HEADING
    # None unless the model suggested it.
    score: float | None = None
    method: str = BY_REVIEWER
    # Whether it or one of its subheadings is starred.
    major: bool = False
    subheadings: Sequence[Term] = ()
    verdict: str = UNDECIDED
    # The store fills in these three for a decision.
    reviewer: str = ""
    time: datetime.datetime | None = None
    model: str = ""

    @property
    def sureness(self) -> float:
        return 1.0 if self.verdict == ACCEPTED or self.score is None else self.score

    def as_heading(self) -> Heading:
        return Heading(
            self.ui, self.name, self.sureness, self.method, check_tag=self.ui in CHECK_TAGS,
            major=self.major, subheadings=self.subheadings,
        )  # fmt: skip

    def as_term(self) -> Term:
        kind = "" if self.kind == PUBLICATION_TYPE else self.kind
        return Term(self.ui, self.name, self.sureness, kind=kind)


class CitationReview(NamedTuple):
    id: str
    citation: Citation
    # The model that made the proposals.
    model: str
    # Each in its latest state: the proposals in their order, then what reviewers added.
    entries: Sequence[Entry]
    # Counts the saves. A save names the revision that its reviewer saw.
    revision: int = 0
    # Who saved last, and when.
    reviewer: str = ""
    time: datetime.datetime | None = None
    is_finished: bool = False

    def result(self) -> Suggestion:
        """For the output writers: what was accepted and, until it is finished, what is open."""
        wanted = (ACCEPTED,) if self.is_finished else (ACCEPTED, UNDECIDED)
        kept = [entry for entry in self.entries if entry.verdict in wanted]
        return Suggestion(
            self.citation,
            [entry.as_heading() for entry in kept if entry.kind == HEADING],
            publication_types=[e.as_term() for e in kept if e.kind == PUBLICATION_TYPE],
            supplementary_concepts=[
                e.as_term() for e in kept if e.kind not in (HEADING, PUBLICATION_TYPE)
            ],
            is_reviewed=self.is_finished,
        )

    def indexed(self) -> Citation | None:
        """The citation with this review as its human indexing; None until it is finished.

        The record keeps those of its types and substances that the review never had before it.
        """
        if not self.is_finished:
            return None
        result, kinds = self.result(), {entry.kind for entry in self.entries}
        citation = self.citation._replace(
            indexing_method=HUMAN,
            heading_uis=[heading.ui for heading in result.headings],
            heading_names=[heading.name for heading in result.headings],
            medline_headings=in_medline_form([heading.medline for heading in result.headings]),
        )
        weighed = {entry.name for entry in self.entries if entry.kind != HEADING}

        def merged(own: list[str] | None, terms: Iterable[Term]) -> list[str]:
            return [*(name for name in own or () if name not in weighed), *(t.name for t in terms)]

        if PUBLICATION_TYPE in kinds:
            types = merged(citation.publication_types, result.publication_types or ())
            citation = citation._replace(publication_types=types)
        if kinds - {HEADING, PUBLICATION_TYPE}:
            concepts = result.supplementary_concepts or ()
            chemicals = [term for term in concepts if term.kind == CHEMICAL]
            others = [term for term in concepts if term.kind != CHEMICAL]
            citation = citation._replace(
                chemicals=merged(citation.chemicals, chemicals),
                supplementary_concepts=merged(citation.supplementary_concepts, others),
            )
        return citation


def review_id(citation: Citation) -> str:
    """The PMID. Any other id may mean something else in the next file, so the text stands in."""
    if citation.declares_pmid and is_pmid(citation.pmid):
        return citation.pmid
    words = f"{citation.title} {citation.abstract}".lower().split()
    return f"text-{hashlib.sha256(' '.join(words).encode()).hexdigest()[:16]}"


def proposed(suggestion: Suggestion, model: str, key: str | None = None) -> CitationReview:
    """A review with nothing decided. `key` is the citation's key in a workspace, if it has one."""
    entries = [
        Entry(h.ui, h.name, HEADING, h.score, h.method, bool(h.major), h.subheadings or ())
        for h in suggestion.headings
    ]
    for terms in (suggestion.publication_types, suggestion.supplementary_concepts):
        entries += [
            Entry(t.ui, t.name, t.kind or PUBLICATION_TYPE, t.score, "") for t in terms or ()
        ]
    citation = suggestion.citation
    return CitationReview(key or review_id(citation), citation, model, entries)
