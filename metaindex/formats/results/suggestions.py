"""The result for one citation, as every output writer takes it."""

from collections.abc import Sequence
from typing import NamedTuple

from metaindex.formats.citations.indexing import PROGRAM
from metaindex.formats.citations.record import Citation

SCORE_STEPS = 10_000
CHEMICAL = "Chemical"
SIMILAR = "Similar: "
SENTENCE, TERM, WORD = "sentence", "term", "word"


class Span(NamedTuple):
    """Characters of the citation's `title` or `abstract`, as a Python slice counts them."""

    field: str
    start: int
    end: int
    # The SENTENCE that is quoted, a TERM of the heading or an age in it, or another telling WORD.
    kind: str


class Similar(NamedTuple):
    """A training citation that is like this one and has the heading."""

    pmid: str
    title: str = ""


class Explanation(NamedTuple):
    # Why the heading has this method.
    reason: str = ""
    # The method's cross-validated precision for this heading, where it was measured.
    precision: float | None = None
    # Matched phrases, strongest words, neighbours' votes, the rule that fired: one a line.
    evidence: Sequence[str] = ()
    in_title: bool = False
    in_abstract: bool = False
    concept_path: bool = False
    related_path: bool = False
    # The sentence that says most for the heading, if any does.
    sentence: str = ""
    spans: Sequence[Span] = ()
    similar: Sequence[Similar] = ()

    @property
    def lines(self) -> list[str]:
        """All the evidence, in the order in which an indexer wants it."""
        lines = [f'"{self.sentence}"'] if self.sentence else []
        titled = [f"{SIMILAR}{pmid} {title}" for pmid, title in self.similar if title]
        others = ", ".join(pmid for pmid, title in self.similar if not title)
        return [*lines, *self.evidence, *titled, *([SIMILAR + others] if others else [])]


class Term(NamedTuple):
    """A subheading, a publication type or a supplementary concept."""

    ui: str
    name: str
    score: float
    # Whether a subheading carries its heading's star.
    major: bool = False
    # Of a concept: CHEMICAL, Disease, Protocol, Organism, Anatomy or Population.
    # In a review: subheadings, major_topics, publication_types or supplementary_concepts.
    kind: str = ""
    evidence: Sequence[str] = ()


class Heading(NamedTuple):
    ui: str
    name: str
    score: float
    method: str
    explanation: Explanation | None = None
    check_tag: bool = False
    # Whether it or one of its subheadings is starred, and the chance of that. Each of these three
    # is None from a model that has not learned it.
    major: bool | None = None
    major_score: float | None = None
    subheadings: Sequence[Term] | None = None

    @property
    def has_own_star(self) -> bool:
        return bool(self.major and not self.subheadings)

    @property
    def medline(self) -> str:
        """As MEDLINE writes it: `Asthma/*drug therapy`."""
        subheadings = (f"/{'*' * term.major}{term.name}" for term in self.subheadings or ())
        return "".join(["*" * self.has_own_star, self.name, *subheadings])


class Review(NamedTuple):
    """How the model differs from a record's own indexing."""

    would_add: Sequence[Heading] = ()
    doubts: Sequence[Heading] = ()
    # The record's own headings that the vocabulary lacks.
    unknown: Sequence[str] = ()
    # The same for subheadings, stars, types and concepts, where the record has its own.
    would_add_terms: Sequence[Term] = ()
    doubted_terms: Sequence[Term] = ()


class WhyNot(NamedTuple):
    heading: Heading
    answer: str


class Suggestion(NamedTuple):
    """A citation that has a `problem` has no headings, and still keeps its place in the output."""

    citation: Citation
    headings: Sequence[Heading] = ()
    review: Review | None = None
    why_not: Sequence[WhyNot] = ()
    # None from a model of main headings only.
    publication_types: Sequence[Term] | None = None
    supplementary_concepts: Sequence[Term] | None = None
    # Why the model cannot judge the citation, which then has only the headings that it names.
    flag: str = ""
    # Whether a person has settled these headings, in place of any that the record had.
    is_reviewed: bool = False

    @property
    def flag_note(self) -> str:
        """For formats in which other programs write notes too."""
        return self.flag and f"Flagged by {PROGRAM}, {self.flag}."


def rounded(score: float) -> float:
    """To four decimals, several times faster than `round(score, 4)`."""
    return (float(score) * SCORE_STEPS + 0.5) // 1 / SCORE_STEPS


def evidence_of(terms: Sequence[Term] | None) -> list[str]:
    """A line for each term that has evidence."""
    return [
        f"{t.name}, at {t.score:.2f}: {'. '.join(t.evidence)}" for t in terms or () if t.evidence
    ]
