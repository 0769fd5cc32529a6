"""The result for one citation, as every output writer takes it."""

from collections.abc import Sequence
from typing import NamedTuple

from metaindex.formats.citations.record import Citation

SCORE_STEPS = 10_000


class Explanation(NamedTuple):
    # Why the heading has this method.
    reason: str = ""
    # The method's cross-validated precision for this heading, where it was measured.
    precision: float | None = None
    # Matched phrases, strongest words, neighbouring PMIDs, the rule that fired: one a line.
    evidence: Sequence[str] = ()
    in_title: bool = False
    in_abstract: bool = False
    concept_path: bool = False
    related_path: bool = False


class Heading(NamedTuple):
    ui: str
    name: str
    score: float
    method: str
    explanation: Explanation | None = None
    check_tag: bool = False


class Review(NamedTuple):
    """How the model differs from a record's own indexing."""

    would_add: Sequence[Heading] = ()
    doubts: Sequence[Heading] = ()
    # The record's own headings that the vocabulary lacks.
    unknown: Sequence[str] = ()


class WhyNot(NamedTuple):
    heading: Heading
    answer: str


class Suggestion(NamedTuple):
    """A citation that has a `problem` has no headings, and still keeps its place in the output."""

    citation: Citation
    headings: Sequence[Heading] = ()
    review: Review | None = None
    why_not: Sequence[WhyNot] = ()


def rounded(score: float) -> float:
    """To four decimals, several times faster than `round(score, 4)`."""
    return (float(score) * SCORE_STEPS + 0.5) // 1 / SCORE_STEPS
