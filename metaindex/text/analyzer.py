"""Turns citations into features. It reads text and MeSH, and never a citation's indexing."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    from_entries,
    lookup,
    nest,
    pack,
    row_numbers,
    under,
    unpack,
)
from metaindex.formats.citations.cleaning import clean_abstract, clean_title
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.mesh.check_tags import AGE_GROUPS, age_groups
from metaindex.mesh.complete import CompleteVocabulary
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text import mentions, readings
from metaindex.text.ages import Age, find_ages
from metaindex.text.bags import Bag, bag_of_bigrams, bag_of_entries, bag_of_tokens, join, renumber
from metaindex.text.coordination import with_coordinated
from metaindex.text.dictionary import CONCEPT_TERM, Dictionary, HeadingMatches
from metaindex.text.negation import denials
from metaindex.text.term_stems import build_term_stems
from metaindex.text.tokens import Tokens, keys_of, tokenize

# Flags in the `ages` matrix.
STATED_AGE, ESTIMATED_AGE = 1, 2
# Columns of `facts`.
TITLE_WORDS, ABSTRACT_WORDS, HAS_AGE, YOUNGEST, OLDEST, YEAR = range(6)
# An age or a source counts as a word used this many times.
STRESS = 3
READS_CONTEXT = "reads_context"
ADDRESS_TAIL = re.compile(r"(electronic address:)?\s*\S+@.*|[\d.]")


class Flagged(NamedTuple):
    """Matches, and for each the flags of `text.readings`."""

    found: HeadingMatches
    flags: Array


class Reading(NamedTuple):
    tokens: Tokens
    headings: Flagged
    concepts: Flagged | None
    # For each token, as `negation.denials` gives it.
    denials: Array


class Analyzer:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.dictionary = Dictionary(under("dictionary", arrays))
        self.term_stems = under("term_stems", arrays)
        self.heading_count = len(self.term_stems["heading_bounds"]) - 1
        # A model of format 1 takes every match as it stands.
        self.reads_context = READS_CONTEXT in arrays
        self._age_headings = dict(zip(AGE_GROUPS, arrays["age_headings"].tolist(), strict=True))

    @classmethod
    def build(cls, vocabulary: Vocabulary, records: pa.Table | None = None) -> "Analyzer":
        return cls(
            nest("dictionary", Dictionary.build(vocabulary, records).arrays)
            | nest("complete", CompleteVocabulary.build(vocabulary, records).arrays)
            | nest("term_stems", build_term_stems(vocabulary))
            | {"age_headings": np.array([vocabulary.numbers.get(ui, -1) for ui in AGE_GROUPS])}
            | {"vocabulary": table_bytes(vocabulary.descriptors), READS_CONTEXT: np.ones(1, bool)}
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(table_from(self.arrays["vocabulary"]))

    @cached_property
    def complete(self) -> CompleteVocabulary:
        return CompleteVocabulary(self.vocabulary, under("complete", self.arrays))

    def analyze(self, citations: pa.Table) -> Arrays:
        """Everything but the lexicons' columns, which depend on the training corpus."""
        texts = texts_of(citations)
        tokens, of_headings, of_concepts, _ = self.read(texts)
        read, beside = readings.read_matches(*of_headings, tokens, self.heading_count)
        found, concepts = self._mentions(of_headings, tokens, self.heading_count), {}
        if of_concepts:
            count = len(self.complete.concepts)
            concepts = pack("concepts", self._mentions(of_concepts, tokens, count))
        stated = [find_ages(f"{a} {b}") for a, b in zip(texts[::2], texts[1::2], strict=True)]
        ages = self._age_matrix(stated)
        words = bag_of_tokens(tokens, tokens.lowered)
        stems = bag_of_tokens(tokens, tokens.stems)
        features = join([stems, _mention_bag(found), _age_bag(ages), _source_bag(citations)])
        term_keys = self.term_stems["keys"]
        term_stems = renumber(stems.counts, lookup(term_keys, stems.keys), len(term_keys))
        return {
            **_packed("words", words),
            **_packed("features", features),
            **_packed("bigrams", bag_of_bigrams(tokens)),
            **pack("term_stems", term_stems),
            **pack("mentions", found),
            **pack("readings", read),
            **pack("surroundings", beside),
            **concepts,
            **pack("ages", ages),
            "facts": _facts(citations, tokens, stated),
            "pmid_keys": keys_of(citations["pmid"].to_pylist()),
        }

    def read(self, texts: Sequence[str]) -> Reading:
        """`texts` are as from `texts_of`."""
        tokens, dictionary = tokenize(texts), self.dictionary
        matches, denied = dictionary.matcher.find(tokens), denials(tokens)
        if self.reads_context:
            matches = with_coordinated(matches, tokens, dictionary.matcher)

        def flagged(found: HeadingMatches) -> Flagged:
            found = found.keep(found.matches.longest | (found.kind != CONCEPT_TERM))
            return Flagged(found, readings.flags_of(found, tokens, texts, denied))

        # A model of format 1 has no concepts.
        has_concepts = "complete.concepts" in self.arrays
        concepts = flagged(dictionary.concepts_of(matches)) if has_concepts else None
        return Reading(tokens, flagged(dictionary.headings_of(matches)), concepts, denied)

    def _mentions(self, flagged: Flagged, tokens: Tokens, width: int) -> Matrix:
        found, flags = flagged
        meant = found.keep(flags & readings.DEFINED_OTHERWISE == 0) if self.reads_context else found
        return mentions.summarize(meant, tokens, width)

    def _age_matrix(self, stated: Sequence[list[Age]]) -> Matrix:
        entries = {
            (row, self._age_headings[ui], ESTIMATED_AGE if age.is_estimate else STATED_AGE)
            for row, ages in enumerate(stated)
            for age in ages
            for ui in age_groups(age.youngest, age.oldest)
            if self._age_headings[ui] >= 0
        }
        rows, headings, flags = np.array(list(entries), np.int32).reshape(-1, 3).T
        shape = (len(stated), self.heading_count)
        return from_entries(flags.astype(np.uint8), rows, headings, shape)


def texts_of(citations: pa.Table) -> list[str]:
    """Each citation's title, then its abstract. Training and scoring read text only from here."""
    pairs = zip(citations["title"].to_pylist(), citations["abstract"].to_pylist(), strict=True)
    cleaned = ((clean_title(title or ""), clean_abstract(text or "")) for title, text in pairs)
    return [text for pair in cleaned for text in pair]


def _packed(name: str, bag: Bag) -> Arrays:
    return pack(name, bag.counts) | {f"{name}.keys": bag.keys}


def bag_in(analysis: Arrays, name: str) -> Bag:
    return Bag(analysis[f"{name}.keys"], unpack(name, analysis))


def numbered_keys(kind: str, numbers: Array) -> Array:
    return keys_of([f"{kind}:"]) + numbers.astype(np.uint64)


def _mention_bag(found: Matrix) -> Bag:
    fields = mentions.fields(found).astype(np.int32)
    own = 2 * fields[:, mentions.IN_TITLE] + fields[:, mentions.IN_ABSTRACT]
    counts = np.minimum(own + fields[:, mentions.AS_CONCEPT] + fields[:, mentions.ABBREVIATED], 30)
    rows, headings = (np.repeat(a, counts) for a in (row_numbers(found.indptr), found.indices))
    return bag_of_entries(rows, numbered_keys("heading", headings), found.shape[0])


def _age_bag(ages: Matrix) -> Bag:
    rows = row_numbers(ages.indptr)
    keys = numbered_keys("age", ages.indices * 2 + (ages.data & STATED_AGE))
    return bag_of_entries(np.tile(rows, STRESS), np.tile(keys, STRESS), ages.shape[0])


def _source_bag(citations: pa.Table) -> Bag:
    sources = source_features(citations)
    rows = np.array([row for row, _ in sources], np.int32)
    keys = keys_of([feature for _, feature in sources])
    return bag_of_entries(np.tile(rows, STRESS), np.tile(keys, STRESS), len(citations))


def source_features(citations: pa.Table) -> list[tuple[int, str]]:
    """Each row's journal, and the end of its affiliation, which is usually the country."""
    journals = [(journal or "").lower() for journal in citations["journal"].to_pylist()]
    places = [
        ADDRESS_TAIL.sub("", (affiliation or "")[-200:].lower()).rpartition(",")[2]
        for affiliation in citations["affiliation"].to_pylist()
    ]
    return [
        (row, f"{kind}: {' '.join(words)}")
        for kind, texts in (("journal", journals), ("place", places))
        for row, words in enumerate(map(str.split, texts))
        if words
    ]


def _facts(citations: pa.Table, tokens: Tokens, stated: Sequence[list[Age]]) -> Array:
    facts = np.zeros((len(citations), 6), np.float32)
    facts[:, [TITLE_WORDS, ABSTRACT_WORDS]] = np.diff(tokens.bounds).reshape(-1, 2)
    facts[:, YEAR] = [date.year if date else 0 for date in citations["date"].to_pylist()]
    for row, ages in enumerate(stated):
        if ages:
            span = min(age.youngest for age in ages), max(age.oldest for age in ages)
            facts[row, [HAS_AGE, YOUNGEST, OLDEST]] = 1, *span
    return facts
