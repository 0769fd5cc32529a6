"""Finds terms in texts, as whole words, with an Aho-Corasick automaton.

The stored form is arrays. Each batch gets a small automaton of only those terms whose pairs of
words all occur in it, so a million terms cost nothing to load and one abstract is matched at once.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import ahocorasick
import numpy as np

from metaindex.arrays import Array, Arrays, kernel, lookup, offsets, row_numbers, spans
from metaindex.text.tokens import PAUSE, Tokens, keys_of, tokenize

# A word is spelled as three characters. The first has a range of its own, so that a match can
# only begin where a word does.
WIDTH = 3
UNKNOWN, PAUSED = -1, -2
# A word keeps 40 bits of its key. Among all of MeSH, one unknown word in three million then passes
# for a known one.
KEY_SHIFT = np.uint64(24)


class Matches(NamedTuple):
    """Parallel arrays, ordered by place. `start` and `end` count the tokens of the whole batch."""

    text: Array
    start: Array
    end: Array
    phrase: Array
    longest: Array  # False where a longer match overlaps this one

    def take(self, places: Array) -> "Matches":
        return Matches(*(column[places] for column in self))


class TermMatcher:
    """Terms with the same normal form are one phrase."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def build(cls, terms: Sequence[str]) -> tuple["TermMatcher", Array]:
        """Also gives each term's phrase number, or -1 for a term with no words."""
        tokens = tokenize(terms)
        keys, numbers = np.unique(tokens.lookup_keys >> KEY_SHIFT, return_inverse=True)
        symbols, _, bounds = _symbols(tokens, numbers.astype(np.int32))
        spelled = _spell(symbols)
        ends = (bounds * WIDTH).tolist()
        spellings = [spelled[a:b] for a, b in zip(ends, ends[1:], strict=False)]  # noqa: RUF007
        _, firsts, phrases = np.unique(keys_of(spellings), return_index=True, return_inverse=True)
        # In the order of the terms, a record's phrases lie together and pack far smaller.
        firsts, phrases = np.unique(firsts[phrases], return_inverse=True)
        lengths = np.diff(bounds)
        words = symbols[spans(bounds[firsts], bounds[firsts + 1])]
        phrase_bounds = offsets(lengths[firsts])
        arrays = {"keys": keys, "words": words, "bounds": phrase_bounds}
        arrays["key_shift"] = np.array([KEY_SHIFT])
        arrays |= by_rarest_word(words, phrase_bounds, len(keys))
        return cls(arrays), np.where(lengths > 0, phrases, -1)

    def __len__(self) -> int:
        return len(self.arrays["bounds"]) - 1

    def find(self, tokens: Tokens) -> Matches:
        """Every match, overlapping ones included. No match crosses a comma or full stop that its
        term lacks."""
        # Models and indexes of format 1 have whole keys.
        shift = self.arrays.get("key_shift", 0)
        numbers = lookup(self.arrays["keys"], tokens.lookup_keys >> shift)
        symbols, token_at, _ = _symbols(tokens, numbers, separate=True)
        automaton = self._automaton(np.flatnonzero(np.bincount(symbols[symbols >= 0])), symbols)
        hits = chain.from_iterable(automaton.iter(_spell(symbols)) if len(automaton) else ())
        last_characters, phrases = np.fromiter(hits, np.int64).reshape(-1, 2).T
        last = last_characters // WIDTH
        bounds = self.arrays["bounds"]
        start = token_at[last + 1 - (bounds[phrases + 1] - bounds[phrases])]
        end = token_at[last] + 1
        order = np.lexsort((-end, start))
        start, end, phrases = start[order], end[order], phrases[order]
        longest = _longest(start, end, np.argsort(start - end, kind="stable"), len(tokens.ids))
        text = np.searchsorted(tokens.bounds, start, side="right") - 1
        return Matches(text, start, end, phrases, longest)

    def _automaton(self, words_present: Array, symbols: Array) -> ahocorasick.Automaton:
        words, bounds = self.arrays["words"], self.arrays["bounds"]
        anchors = self.arrays["anchor_bounds"]
        anchored = self.arrays["anchored"][
            spans(anchors[words_present], anchors[words_present + 1])
        ]
        phrases = anchored[_possible(anchored, words, bounds, symbols)]
        spelled = _spell(words[spans(bounds[phrases], bounds[phrases + 1])])
        ends = (offsets(bounds[phrases + 1] - bounds[phrases]) * WIDTH).tolist()
        automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for phrase, start, end in zip(phrases.tolist(), ends, ends[1:], strict=False):
            automaton.add_word(spelled[start:end], phrase)
        automaton.make_automaton()
        return automaton


def by_rarest_word(words: Array, bounds: Array, word_count: int) -> Arrays:
    """Files each phrase under the word of it that fewest phrases use."""
    real = words >= 0
    phrases, words = row_numbers(bounds)[real], words[real]
    uses = np.bincount(words, minlength=word_count)[words]
    starts = np.flatnonzero(np.diff(phrases, prepend=-1))
    rarest = np.minimum.reduceat(uses * word_count + words, starts) % max(word_count, 1)
    return {
        "anchored": phrases[starts][np.argsort(rarest, kind="stable")],
        "anchor_bounds": offsets(np.bincount(rarest, minlength=word_count)),
    }


def _symbols(tokens: Tokens, numbers: Array, separate: bool = False) -> tuple[Array, Array, Array]:
    """Word numbers with pauses put in, the token behind each, and each text's bounds."""
    opens_text = np.zeros(len(tokens.ids) + 1, bool)
    opens_text[tokens.bounds] = True
    opens_text = opens_text[:-1]
    marked = (tokens.gaps & PAUSE).astype(bool) & ~opens_text
    if separate:
        marked |= opens_text
    bounds = offsets(1 + marked)
    symbols = np.full(bounds[-1], PAUSED, np.int32)
    symbols[bounds[:-1][opens_text]] = UNKNOWN
    symbols[bounds[1:] - 1] = numbers[tokens.ids]
    return symbols, row_numbers(bounds), bounds[tokens.bounds]


def _spell(symbols: Array) -> str:
    codes = symbols - PAUSED
    characters = np.empty((len(codes), WIDTH), np.uint16)
    characters[:, 0] = 0x4000 + (codes & 31)
    characters[:, 1] = 1 + (codes >> 5 & 63)
    characters[:, 2] = 1 + (codes >> 11)
    return characters.tobytes().decode("utf-16-le")


@kernel
def _possible(phrases: Array, words: Array, bounds: Array, symbols: Array) -> Array:
    """False for phrases with a pair of words that the text lacks. A few others may slip through."""
    size = 4 * len(symbols) + 1
    is_seen = np.zeros(size, np.bool_)
    for at in range(1, len(symbols)):
        is_seen[(symbols[at - 1] * 1_000_003 + symbols[at]) % size] = True
    possible = np.ones(len(phrases), np.bool_)
    for number in range(len(phrases)):
        for at in range(bounds[phrases[number]] + 1, bounds[phrases[number] + 1]):
            if not is_seen[(words[at - 1] * 1_000_003 + words[at]) % size]:
                possible[number] = False
                break
    return possible


@kernel
def _longest(start: Array, end: Array, longest_first: Array, token_count: int) -> Array:
    taken = np.zeros(token_count, np.bool_)
    kept = np.ones(len(start), np.bool_)
    for match in longest_first:
        for token in range(start[match], end[match]):
            kept[match] &= not taken[token]
        if kept[match]:
            for token in range(start[match], end[match]):
                taken[token] = True
    return kept
