"""Picks the passages of a result that show the patient's disease and genes, and marks them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from metaindex.formats.search.documents import Document
from metaindex.search.language.abbreviations import GENE_RUN
from metaindex.search.language.analysis import Analysis, Words
from metaindex.search.language.criteria import sentences, split_criteria
from metaindex.search.query.expansion import Expansion
from metaindex.text.negation import negated

DISEASE, GENE, VARIANT = "disease", "gene", "variant"
WORTH = {DISEASE: 1, GENE: 2, VARIANT: 3}
TITLE, CONDITIONS, TEXT = "title", "conditions", "text"
INCLUSION, EXCLUSION = "inclusion", "exclusion"
PASSAGE_CHARACTERS = 280


@dataclass(frozen=True)
class Highlight:
    start: int
    end: int
    kind: str
    negated: bool


@dataclass(frozen=True)
class Passage:
    section: str
    text: str
    highlights: list[Highlight]

    def pieces(self) -> Iterator[tuple[str, str]]:
        """The text in order, each piece with the kind of its highlight, if it has one."""
        at = 0
        for mark in self.highlights:
            yield self.text[at : mark.start], ""
            yield self.text[mark.start : mark.end], mark.kind
            at = mark.end
        yield self.text[at:], ""


def passages(expansion: Expansion, documents: Sequence[Document]) -> list[list[Passage]]:
    """For each document: its title, then the best passage of each section that has a match."""
    pieces = [(row, *piece) for row, d in enumerate(documents) for piece in _pieces(d)]
    marked = _highlights(_wanted(expansion), [text for _, _, text in pieces])
    best: list[dict[str, Passage]] = [{} for _ in documents]
    for (row, section, text), highlights in zip(pieces, marked, strict=True):
        held = best[row].get(section)
        if section == TITLE or _worth(highlights) > (_worth(held.highlights) if held else 0):
            best[row][section] = Passage(section, text, highlights)
    return [[_shortened(passage) for passage in sections.values()] for sections in best]


def _pieces(document: Document) -> list[tuple[str, str]]:
    criteria = split_criteria(document.criteria)
    prose = (document.text, document.description, document.official_title)
    sections = {
        TITLE: [document.title],
        CONDITIONS: ["; ".join(document.conditions)],
        TEXT: [sentence for text in prose for sentence in sentences(text)],
        INCLUSION: criteria.unsectioned + criteria.inclusion,
        EXCLUSION: criteria.exclusion,
    }
    return [(section, text) for section, texts in sections.items() for text in texts]


def _wanted(expansion: Expansion) -> dict[str, list[tuple[Words, str]]]:
    """Phrases and their kinds, longest first, under their first word."""
    disease = expansion.disease
    kinds = dict.fromkeys([disease.site, disease.name, *disease.synonyms], DISEASE)
    for alteration in expansion.alterations:
        variants = alteration.variants + alteration.variant_synonyms + alteration.codons
        kinds |= dict.fromkeys(variants, VARIANT)
    for marker in expansion.markers:
        kinds |= dict.fromkeys(marker.names + marker.synonyms + marker.relatives, GENE)
    by_first = defaultdict(list)
    for words in sorted(filter(None, kinds), key=len, reverse=True):
        by_first[words[0]].append((words, kinds[words]))
    return by_first


def _highlights(
    wanted: dict[str, list[tuple[Words, str]]], texts: list[str]
) -> list[list[Highlight]]:
    analysis = Analysis(texts)
    tokens, denied = analysis.tokens, negated(analysis.tokens)
    places = np.flatnonzero(analysis.terms != "")
    terms = analysis.terms[places].tolist()
    owners = (np.searchsorted(tokens.bounds, places, side="right") - 1).tolist()
    starts, ends = tokens.starts[places].tolist(), tokens.ends[places].tolist()
    found: list[list[Highlight]] = [[] for _ in texts]
    for at, term in enumerate(terms):
        if term not in wanted and term.isalpha():
            continue
        marks = found[owners[at]]
        for first in _readings(term, texts[owners[at]], starts[at]):
            for words, kind in wanted.get(first, ()):
                last = at + len(words) - 1
                fits = (first, *terms[at + 1 : last + 1]) == words and owners[last] == owners[at]
                if fits and (not marks or marks[-1].end <= starts[at]):
                    marks.append(Highlight(starts[at], ends[last], kind, bool(denied[places[at]])))
    return found


def _readings(term: str, text: str, start: int) -> Sequence[str]:
    """One word may stand for several terms, as BRAFV600E and CDK4/6 do."""
    run = GENE_RUN.match(text, start)
    return [run[1].lower() + digit for digit in run[2].split("/")] if run else term.split()[::-1]


def _worth(highlights: list[Highlight]) -> int:
    return sum(WORTH[kind] for kind in {highlight.kind for highlight in highlights})


def _shortened(passage: Passage) -> Passage:
    text = passage.text
    if passage.section == TITLE or len(text) <= PASSAGE_CHARACTERS:
        return passage
    anchor = max(passage.highlights, key=lambda highlight: WORTH[highlight.kind])
    earliest = min(anchor.start - PASSAGE_CHARACTERS // 3, len(text) - PASSAGE_CHARACTERS)
    start = text.find(" ", earliest, anchor.start) + 1 if earliest > 0 else 0
    start = start or (anchor.start if earliest > 0 else 0)
    end = start + PASSAGE_CHARACTERS
    end = len(text) if end >= len(text) else max(text.rfind(" ", 0, end), anchor.end)
    opening, closing = "… " * (start > 0), " …" * (end < len(text))
    shift = len(opening) - start
    inside = [
        Highlight(mark.start + shift, mark.end + shift, mark.kind, mark.negated)
        for mark in passage.highlights
        if start <= mark.start and mark.end <= end
    ]
    return Passage(passage.section, opening + text[start:end] + closing, inside)
