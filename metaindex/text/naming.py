"""Puts one citation's features back into its own words, for explanations.

Only words that can support a heading are named: never those that the text denies.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from metaindex.arrays import Array
from metaindex.mesh.check_tags import AGE_GROUPS, age_groups
from metaindex.text import readings
from metaindex.text.ages import find_ages
from metaindex.text.analyzer import Flagged, numbered_keys, source_features, texts_of
from metaindex.text.bags import bigrams_of
from metaindex.text.batch import Batch
from metaindex.text.tokens import keys_of

STRONGEST_SHOWN = 6
# A word with less than this share of the strongest one's weight says nothing to a reader.
LEAST_SHARE = 0.25
BEFORE_A_NUMBER = re.compile(r"\W*(?:(?:between|from|over|under) )?\d")
FIELDS = ("title", "abstract")
DOUBTS = {
    readings.NEGATED: "is denied",
    readings.DEFINED_OTHERWISE: "is defined as something else",
    readings.NESTED: "is part of a longer term",
}


class Place(NamedTuple):
    """Characters of the title (text 0) or the abstract (1), as `texts_of` gives them."""

    text: int
    start: int
    end: int

    def overlaps(self, others: Iterable["Place"]) -> bool:
        return any(
            o.text == self.text and o.start < self.end and self.start < o.end for o in others
        )


class Quote(str):
    """Words that know their places in the citation. To a method, it is only a line of text."""

    places: Sequence[Place]

    @classmethod
    def of(cls, words: str, places: Iterable[Place]) -> Self:
        quote = cls(words)
        quote.places = list(places)
        return quote


class Strongest(Quote):
    """A line that lists telling words."""

    words: Sequence[str]

    @classmethod
    def listing(cls, words: Sequence[str]) -> list[str]:
        places = [place for word in words if isinstance(word, Quote) for place in word.places]
        line = cls.of(f"Strongest words: {'; '.join(words)}", places)
        line.words = words
        return [line] if words else []


class Wording:
    """The text of a batch of one citation, read once for all its explanations."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.texts = batch, texts_of(batch.citations)
        reading = batch.featurizer.analyzer.read(self.texts)
        self.tokens, self._headings, self._concepts, denials = reading
        self.is_denied = denials > 0

    @classmethod
    def of(cls, batch: Batch) -> "Wording":
        if "wording" not in batch.notes:
            batch.notes["wording"] = cls(batch)
        return batch.notes["wording"]

    def terms(self, heading: int) -> list[Place]:
        """Where the text names the heading, and means it."""
        places = [place for place, doubt in self._uses(self._headings, heading) if not doubt]
        if self.batch.vocabulary.uis[heading] not in AGE_GROUPS:
            return places
        # "Aged 8 years" does not name the age group Aged.
        return [p for p in places if not BEFORE_A_NUMBER.match(self.texts[p.text], p.end)]

    def doubted_terms(self, heading: int) -> list[tuple[Place, str]]:
        """Where it names the heading and does not mean it, with the cause."""
        return [use for use in self._uses(self._headings, heading) if use[1]]

    def supporting(self, line: str, heading: int) -> list[str]:
        """The line, less any words that are only doubted mentions of the heading; or nothing."""
        if not (isinstance(line, Strongest) and (doubted := self.doubted_terms(heading))):
            return [line]
        places, meant, words = [place for place, _ in doubted], self.terms(heading), []
        for word in line.words:
            if not isinstance(word, Quote):
                words.append(word)
            elif kept := [p for p in word.places if p.overlaps(meant) or not p.overlaps(places)]:
                words.append(Quote.of(word, kept))
        return Strongest.listing(words)

    def concept_terms(self, concept: int) -> list[Place]:
        uses = self._uses(self._concepts, concept) if self._concepts else []
        return [place for place, doubt in uses if not doubt]

    def ages(self, heading: int) -> list[Place]:
        """Where the text gives an age in this age group."""
        return self._ages.get(self.batch.vocabulary.uis[heading], [])

    def at(self, place: Place) -> str:
        return self.texts[place.text][place.start : place.end]

    def place(self, first: int, stop: int) -> Place:
        """Of a run of tokens."""
        start, end = int(self.tokens.starts[first]), int(self.tokens.ends[stop - 1])
        return Place(int(first >= self.tokens.bounds[1]), start, end)

    @cached_property
    def word_names(self) -> dict[int, str]:
        keys = keys_of(self.tokens.lowered)
        return self._quotes("words", self._single_words(keys))

    @cached_property
    def feature_names(self) -> dict[int, str]:
        batch, lexicon = self.batch, self.batch.featurizer.lexicons["features"]
        uses = self._single_words(keys_of(self.tokens.stems))
        matched, groups = batch.mentions.indices, np.repeat(batch.ages.indices, 2)
        for heading, key in zip(matched, numbered_keys("heading", matched), strict=True):
            uses += [(key, place) for place in self.terms(heading)]
        age_keys = numbered_keys("age", groups * 2 + np.arange(len(groups)) % 2)
        for heading, key in zip(groups, age_keys, strict=True):
            uses += [(key, place) for place in self.ages(heading)]
        sources = [feature for _, feature in source_features(batch.citations)]
        names = dict(zip(lexicon.columns(keys_of(sources)).tolist(), sources, strict=True))
        pairs = [
            (key, self.place(at, at + 2))
            for at, key in zip(*bigrams_of(self.tokens), strict=True)
            if not self.is_denied[at : at + 2].any()
        ]
        bigrams = {len(lexicon) + c: name for c, name in self._quotes("bigrams", pairs).items()}
        return names | self._quotes("features", uses) | bigrams

    def _uses(self, flagged: Flagged, number: int) -> list[tuple[Place, str]]:
        is_own = flagged.found.heading == number
        starts, ends = flagged.found.matches.start[is_own], flagged.found.matches.end[is_own]
        flags = flagged.flags[is_own]
        doubts = np.select([flags & flag > 0 for flag in DOUBTS], list(DOUBTS.values()), "")
        return list(zip(map(self.place, starts, ends), doubts.tolist(), strict=True))

    @cached_property
    def _ages(self) -> dict[str, list[Place]]:
        found: dict[str, list[Place]] = {}
        for number, text in enumerate(self.texts):
            own = slice(*self.tokens.bounds[number : number + 2])
            denied = set(self.tokens.starts[own][self.is_denied[own]].tolist())
            for age in (age for age in find_ages(text) if age.start not in denied):
                place = Place(number, age.start, age.start + len(age.phrase))
                for ui in age_groups(age.youngest, age.oldest):
                    found.setdefault(ui, []).append(place)
        return found

    def _single_words(self, keys: Array) -> list[tuple[int, Place]]:
        """`keys` has one for each distinct word."""
        meant = np.flatnonzero(~self.is_denied).tolist()
        return [(keys[self.tokens.ids[at]], self.place(at, at + 1)) for at in meant]

    def _quotes(self, lexicon: str, uses: list[tuple[int, Place]]) -> dict[int, str]:
        """From keys and their places, the first wording of each of the lexicon's columns."""
        keys = np.array([key for key, _ in uses], np.uint64)
        columns = self.batch.featurizer.lexicons[lexicon].columns(keys).tolist()
        places: dict[int, list[Place]] = {}
        for column, (_, place) in zip(columns, uses, strict=True):
            places.setdefault(column, []).append(place)
        return {c: Quote.of(self.at(own[0]), own) for c, own in places.items() if c >= 0}


def word_names(batch: Batch) -> dict[int, str]:
    """The word in each column of `batch.words`."""
    return Wording.of(batch).word_names


def feature_names(batch: Batch) -> dict[int, str]:
    """What each column of `batch.vectors` stands for, in the citation's own words."""
    return Wording.of(batch).feature_names


def strongest(names: dict[int, str], columns: Array, weights: Array) -> list[str]:
    """One line naming the citation's features of highest weight, or none."""
    shown: dict[str, str] = {}
    for at in np.argsort(-weights, kind="stable"):
        is_strong = weights[at] > 0 and weights[at] >= LEAST_SHARE * weights.max()
        if not is_strong or len(shown) == STRONGEST_SHOWN:
            break
        if name := names.get(int(columns[at])):
            shown.setdefault(name.lower(), name)
    return Strongest.listing(list(shown.values()))


def matched_phrases(batch: Batch, heading: int) -> list[str]:
    """One line quoting each phrase that means the heading, or none."""
    return _quoted(batch, "Matched", Wording.of(batch).terms(heading))


def matched_concept(batch: Batch, concept: int) -> list[str]:
    return _quoted(batch, "Matched", Wording.of(batch).concept_terms(concept))


def stated_ages(batch: Batch, heading: int) -> list[str]:
    return _quoted(batch, "Rule: the text gives the age", Wording.of(batch).ages(heading))


def _quoted(batch: Batch, opening: str, places: list[Place]) -> list[str]:
    quotes: dict[tuple[str, int], str] = {}
    for place in places:
        phrase = Wording.of(batch).at(place)
        quotes.setdefault((phrase.lower(), place.text), f'"{phrase}" ({FIELDS[place.text]})')
    return [f"{opening} {'; '.join(quotes.values())}"] if quotes else []
