"""MeSH's terms as a dictionary from phrases in text to headings and supplementary concepts."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    keep_entries,
    nest,
    offsets,
    pattern,
    row_numbers,
    spans,
    under,
)
from metaindex.formats.vocabularies.mesh import SUPPLEMENTARY
from metaindex.mesh.complete import of_class
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.matcher import Matches, TermMatcher
from metaindex.text.tokens import Tokens
from metaindex.text.words import STOP_WORDS

# How a phrase leads to a heading, weakest first.
CONCEPT_TERM, ENTRY_TERM, PREFERRED_TERM = 1, 2, 3
# A text that means `MAPT protein, human` says `MAPT`.
GENE_PRODUCT = re.compile(r"([A-Za-z][A-Za-z0-9]{2,}) protein, .+")


class HeadingMatches(NamedTuple):
    """`matches` has a row for each heading, or concept, that a matched phrase leads to."""

    matches: Matches
    heading: Array
    kind: Array

    def keep(self, kept: Array) -> "HeadingMatches":
        places = np.flatnonzero(kept)
        return HeadingMatches(self.matches.take(places), self.heading[places], self.kind[places])


class Dictionary:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.matcher = TermMatcher(under("matcher", arrays))

    @classmethod
    def build(cls, vocabulary: Vocabulary, records: pa.Table | None = None) -> "Dictionary":
        """The supplementary concepts among `records` lead to the headings they are mapped to."""
        to_headings, to_concepts = heading_terms(vocabulary), []
        if records is not None:
            concepts = of_class(records, SUPPLEMENTARY)
            to_concepts = _concept_terms(concepts)
            mapped = [
                [vocabulary.numbers[ui] for ui in uis if ui in vocabulary.numbers]
                for uis in concepts["mapped_to"].to_pylist()
            ]
            to_headings += [
                (term, heading, CONCEPT_TERM)
                for term, concept, kind in to_concepts
                if kind != CONCEPT_TERM
                for heading in mapped[concept]
            ]
        terms = dict.fromkeys(term for term, _, _ in (*to_headings, *to_concepts))
        distinctive = list(filter(_is_distinctive, terms))
        matcher, phrases = TermMatcher.build(distinctive)
        phrase_of = dict(zip(distinctive, phrases.tolist(), strict=True))
        arrays = _by_phrase(to_headings, phrase_of, len(matcher)) | nest("matcher", matcher.arrays)
        return cls(arrays | nest("concepts", _by_phrase(to_concepts, phrase_of, len(matcher))))

    def find(self, tokens: Tokens) -> HeadingMatches:
        return self.headings_of(self.matcher.find(tokens))

    def namesakes(self, heading_count: int) -> Matrix:
        """Headings by the others that share a term with them, as Turkey does with Turkeys."""
        kinds, headings, bounds = (self.arrays[name] for name in ("kinds", "headings", "bounds"))
        terms = pattern(
            keep_entries(csr(kinds, headings, bounds, heading_count), kinds > CONCEPT_TERM)
        )
        shared = Matrix(terms.T @ terms)
        return pattern(keep_entries(shared, shared.indices != row_numbers(shared.indptr)))

    def headings_of(self, matches: Matches) -> HeadingMatches:
        return _led_to(matches, self.arrays)

    def concepts_of(self, matches: Matches) -> HeadingMatches:
        """A match of a gene's symbol alone has the kind CONCEPT_TERM."""
        return _led_to(matches, under("concepts", self.arrays))


def _by_phrase(entries: list[tuple[str, int, int]], phrase_of: dict[str, int], size: int) -> Arrays:
    """What each phrase leads to, each once, by its strongest kind of term."""
    phrases = np.array([phrase_of.get(term, -1) for term, _, _ in entries], np.int64)
    headings = np.array([heading for _, heading, _ in entries], np.int32)
    kinds = np.array([kind for _, _, kind in entries], np.uint8)
    order = np.lexsort((-kinds.astype(int), headings, phrases))
    order = order[phrases[order] >= 0]
    order = order[np.unique(phrases[order] << 32 | headings[order], return_index=True)[1]]
    bounds = offsets(np.bincount(phrases[order], minlength=size))
    return {"bounds": bounds, "headings": headings[order], "kinds": kinds[order]}


def _led_to(matches: Matches, targets: Arrays) -> HeadingMatches:
    starts, stops = targets["bounds"][matches.phrase], targets["bounds"][matches.phrase + 1]
    entries = spans(starts, stops)
    return HeadingMatches(
        Matches(*(np.repeat(column, stops - starts) for column in matches)),
        targets["headings"][entries],
        targets["kinds"][entries],
    )


def heading_terms(vocabulary: Vocabulary) -> list[tuple[str, int, int]]:
    """Each term, its heading and its kind. `Uveitis, Anterior` also gives `Anterior Uveitis`."""
    entries = []
    for heading, terms in enumerate(vocabulary.descriptors["terms"].to_pylist()):
        for term in terms:
            kind = PREFERRED_TERM if term == vocabulary.names[heading] else ENTRY_TERM
            entries.append((term, heading, kind))
            if ", " in term:
                entries.append((" ".join(reversed(term.split(", "))), heading, kind))
    return entries


def _concept_terms(concepts: pa.Table) -> list[tuple[str, int, int]]:
    entries = []
    columns = concepts["name"].to_pylist(), concepts["terms"].to_pylist()
    for concept, (name, terms) in enumerate(zip(*columns, strict=True)):
        for term in terms:
            entries.append((term, concept, PREFERRED_TERM if term == name else ENTRY_TERM))
            if " protein, " in term and (gene := GENE_PRODUCT.fullmatch(term)):
                entries.append((gene[1], concept, CONCEPT_TERM))
    return entries


def _is_distinctive(term: str) -> bool:
    is_stop_word = term.lower() in STOP_WORDS and not term.isupper()
    return len(term) > 1 and not term.isdecimal() and not is_stop_word
