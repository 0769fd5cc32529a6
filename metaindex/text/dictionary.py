"""MeSH's terms as a dictionary from phrases in text to headings."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array, Arrays, nest, offsets, spans, under
from metaindex.formats.vocabularies.mesh import SUPPLEMENTARY
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.matcher import Matches, TermMatcher
from metaindex.text.tokens import Tokens
from metaindex.text.words import STOP_WORDS

# How a phrase leads to a heading, weakest first.
CONCEPT_TERM, ENTRY_TERM, PREFERRED_TERM = 1, 2, 3


class HeadingMatches(NamedTuple):
    """`matches` has a row for each heading that a matched phrase leads to."""

    matches: Matches
    heading: Array
    kind: Array


class Dictionary:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.matcher = TermMatcher(under("matcher", arrays))

    @classmethod
    def build(cls, vocabulary: Vocabulary, records: pa.Table | None = None) -> "Dictionary":
        """The supplementary concepts among `records` lead to the headings they are mapped to."""
        entries = heading_terms(vocabulary)
        if records is not None:
            entries += _concept_terms(vocabulary, records)
        entries = [entry for entry in entries if _is_distinctive(entry[0])]
        matcher, phrases = TermMatcher.build([term for term, _, _ in entries])
        headings = np.array([heading for _, heading, _ in entries], np.int32)
        kinds = np.array([kind for _, _, kind in entries], np.uint8)
        order = np.lexsort((-kinds.astype(int), headings, phrases))
        order = order[phrases[order] >= 0]
        pairs = phrases[order] * len(vocabulary) + headings[order]
        order = order[np.unique(pairs, return_index=True)[1]]
        bounds = offsets(np.bincount(phrases[order], minlength=len(matcher)))
        arrays = {"bounds": bounds, "headings": headings[order], "kinds": kinds[order]}
        return cls(arrays | nest("matcher", matcher.arrays))

    def find(self, tokens: Tokens) -> HeadingMatches:
        matches = self.matcher.find(tokens)
        bounds = self.arrays["bounds"]
        starts, stops = bounds[matches.phrase], bounds[matches.phrase + 1]
        entries = spans(starts, stops)
        return HeadingMatches(
            Matches(*(np.repeat(column, stops - starts) for column in matches)),
            self.arrays["headings"][entries],
            self.arrays["kinds"][entries],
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


def _concept_terms(vocabulary: Vocabulary, records: pa.Table) -> list[tuple[str, int, int]]:
    concepts = records.filter(pc.equal(records["record_class"], SUPPLEMENTARY))
    columns = concepts["terms"].to_pylist(), concepts["mapped_to"].to_pylist()
    return [
        (term, vocabulary.numbers[ui], CONCEPT_TERM)
        for terms, uis in zip(*columns, strict=True)
        for ui in uis
        if ui in vocabulary.numbers
        for term in terms
    ]


def _is_distinctive(term: str) -> bool:
    is_stop_word = term.lower() in STOP_WORDS and not term.isupper()
    return len(term) > 1 and not term.isdecimal() and not is_stop_word
