"""Points to a heading's evidence in the citation as the user gave it, and picks its sentence."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np

from metaindex.formats.citations.record import Citation
from metaindex.formats.results.suggestions import SENTENCE, TERM, WORD, Span
from metaindex.text import tokens
from metaindex.text.naming import FIELDS, Place, Quote, Wording

# In choosing the sentence, one of the heading's own terms outweighs the other words.
WEIGHTS = {TERM: 10, WORD: 1}
LONGEST_QUOTE = 300
PIECE = re.compile(r"\w+|\W+")
# Aligning takes too long past this, which is more than any abstract in MEDLINE.
LONGEST_ALIGNED = 100_000


class Passages:
    def __init__(self, citation: Citation, wording: Wording) -> None:
        self.wording = wording
        given = (citation.title, citation.abstract)
        self._alignments = [_Alignment(*pair) for pair in zip(wording.texts, given, strict=True)]
        self._sentences = _sentences(wording)

    def of(self, heading: int, evidence: Sequence[str]) -> tuple[str, list[Span]]:
        """The sentence that says most for the heading; then its span, and the evidence's."""
        words = [place for line in evidence if isinstance(line, Quote) for place in line.places]
        terms = [*self.wording.terms(heading), *self.wording.ages(heading)]
        kinds = dict.fromkeys(words, WORD) | dict.fromkeys(terms, TERM)
        if not kinds:
            return "", []
        # A phrase counts once in a sentence, however often it is repeated there.
        distinct = {
            (self._sentence_of(place), self.wording.at(place).lower()): kind
            for place, kind in sorted(kinds.items(), key=lambda item: WEIGHTS[item[1]])
        }
        weights: Counter[Place] = Counter()
        for (sentence, _), kind in distinct.items():
            weights[sentence] += WEIGHTS[kind]
        best = max(sorted(weights), key=weights.__getitem__)
        inside = [place for place in sorted(kinds) if self._sentence_of(place) == best]
        focus = max(inside, key=lambda place: WEIGHTS[kinds[place]])
        marked = [(best, SENTENCE), *_apart(kinds)]
        spans = [
            Span(FIELDS[place.text], *found, kind)
            for place, kind in marked
            if (found := self._alignments[place.text].given(place.start, place.end))
        ]
        return self._quoted(best, focus), spans

    def _sentence_of(self, place: Place) -> Place:
        at = bisect_right(self._sentences, place[:2], key=lambda sentence: sentence[:2])
        return self._sentences[at - 1]

    def _quoted(self, sentence: Place, focus: Place) -> str:
        text, first, last = sentence
        start = max(first, min(focus.start - LONGEST_QUOTE // 2, last - LONGEST_QUOTE))
        end = min(last, start + LONGEST_QUOTE)
        words = self.wording.at(Place(text, start, end)).split()
        if start > first:
            words[0] = "..."
        if end < last:
            words[-1] = "..."
        return " ".join(words)


def _sentences(wording: Wording) -> list[Place]:
    """A full stop before a small letter, as in "E. coli", ends none. A title is one sentence."""
    title, abstract = wording.texts
    found = wording.tokens
    opens = np.flatnonzero(found.gaps & tokens.SENTENCE)
    firsts = found.starts[opens[opens > found.bounds[1]]].tolist()
    # A sentence starts after the last space before its first word, to take in a bracket.
    starts = [0, *(abstract.rfind(" ", 0, at) + 1 for at in firsts if not abstract[at].islower())]
    starts = sorted(set(starts))
    return [Place(0, 0, len(title))] + [
        Place(1, start, start + len(abstract[start:end].rstrip()))
        for start, end in zip(starts, [*starts[1:], len(abstract)], strict=True)
    ]


def _apart(kinds: dict[Place, str]) -> list[tuple[Place, str]]:
    """In the text's order, with overlapping places joined."""
    joined: list[tuple[Place, str]] = []
    for place, kind in sorted(kinds.items()):
        if joined and (last := joined[-1][0]).text == place.text and place.start < last.end:
            kind = max(kind, joined.pop()[1], key=WEIGHTS.__getitem__)
            place = last._replace(end=max(last.end, place.end))
        joined.append((place, kind))
    return joined


class _Alignment:
    """Leads from cleaned text back to the text that it was made from, which may have markup."""

    def __init__(self, cleaned: str, given: str) -> None:
        # For each run of the cleaned text: its start, its place in the given, and if they agree.
        self._runs = [(0, 0, len(given), True)] if cleaned == given else []
        if cleaned != given and len(given) <= LONGEST_ALIGNED:
            ours, theirs = PIECE.findall(cleaned), PIECE.findall(given)
            at, given_at = ([0, *accumulate(map(len, pieces))] for pieces in (ours, theirs))
            self._runs = [
                (at[a], given_at[c], given_at[d], change == "equal")
                for change, a, b, c, d in SequenceMatcher(None, ours, theirs).get_opcodes()
                if a < b
            ]

    def given(self, start: int, end: int) -> tuple[int, int] | None:
        return (self._character(start)[0], self._character(end - 1)[1]) if self._runs else None

    def _character(self, at: int) -> tuple[int, int]:
        run = bisect_right(self._runs, at, key=lambda run: run[0]) - 1
        start, first, last, agrees = self._runs[run]
        return (first + at - start, first + at - start + 1) if agrees else (first, last)
