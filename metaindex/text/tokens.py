"""Splits a batch of texts into words, in one compiled pass."""

import copy
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from metaindex.arrays import Array, kernel, offsets
from metaindex.text.words import lookup_form, stems

# Flags for the punctuation that comes before a token.
PAUSE, SENTENCE, BRACKET = 1, 2, 4

FNV_OFFSET, FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
# A longer text in capitals is a title typed that way, not a run of acronyms.
LONGEST_CAPITAL_PHRASE = 24


@dataclass
class Tokens:
    """The tokens of many texts, end to end. Text `i` has those from `bounds[i]`."""

    words: list[str]  # each distinct word once
    ids: Array  # for each token, its place in `words`
    gaps: Array  # for each token, the flags above
    starts: Array  # for each token, its first character's place in its own text
    ends: Array
    bounds: Array

    @cached_property
    def lowered(self) -> list[str]:
        return list(map(str.lower, self.words))

    @cached_property
    def lookup_forms(self) -> list[str]:
        return list(map(lookup_form, self.words))

    @cached_property
    def lookup_keys(self) -> Array:
        return keys_of(self.lookup_forms)

    @cached_property
    def is_acronym(self) -> Array:
        return np.array([word[1:] != word[1:].lower() for word in self.words], bool)

    @cached_property
    def stems(self) -> list[str]:
        return stems(self.words)

    @cached_property
    def is_capitalised(self) -> Array:
        return np.array([word[0].isupper() for word in self.words], bool)

    def are(self, wanted: Container[str]) -> Array:
        """For each of `words`, whether it is among these, in lower case."""
        return np.fromiter(map(wanted.__contains__, self.lowered), bool, len(self.words))

    def rearranged(self, places: Array, bounds: Array) -> "Tokens":
        """New texts of some of these tokens, with no punctuation."""
        other = copy.copy(self)
        other.ids, other.starts, other.ends = (
            self.ids[places],
            self.starts[places],
            self.ends[places],
        )
        other.gaps, other.bounds = np.zeros(len(places), np.uint8), bounds
        return other


def tokenize(texts: Sequence[str]) -> Tokens:
    """A token is a run of letters and digits. A possessive `'s` is dropped."""
    texts = [t.lower() if len(t) > LONGEST_CAPITAL_PHRASE and t.isupper() else t for t in texts]
    joined, characters, text_bounds = _code_points(texts)
    starts, ends, gaps, bounds = _split(characters, text_bounds, _word_characters())
    ids, firsts = _number_distinct(_hash_spans(characters, starts, ends))
    words = [
        joined[a:b] for a, b in zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True)
    ]
    origins = np.repeat(text_bounds[:-1], np.diff(bounds))
    return Tokens(words, ids, gaps, starts - origins, ends - origins, bounds)


def keys_of(strings: Sequence[str]) -> Array:
    """A 64-bit key for each string. Models store sorted keys, which load with no parsing."""
    _, characters, bounds = _code_points(strings)
    return _hash_spans(characters, bounds[:-1], bounds[1:])


def _code_points(strings: Sequence[str]) -> tuple[str, Array, Array]:
    joined = "".join(strings)
    characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    return joined, characters, offsets(np.fromiter(map(len, strings), np.int64, len(strings)))


@cache
def _word_characters() -> Array:
    table = np.strings.isalnum(np.arange(1 << 16, dtype=np.uint32).view("U1"))
    table[0x300:0x370] = True  # combining accents
    return table


@kernel
def _split(
    characters: Array, text_bounds: Array, is_word: Array
) -> tuple[Array, Array, Array, Array]:
    room = len(characters) // 2 + len(text_bounds)
    starts, ends = np.empty(room, np.int64), np.empty(room, np.int64)
    gaps = np.empty(room, np.uint8)
    bounds = np.zeros(len(text_bounds), np.int64)
    count = 0
    for text in range(len(text_bounds) - 1):
        at, stop, gap = text_bounds[text], text_bounds[text + 1], 0
        while at < stop:
            start = at
            while at < stop and is_word[min(characters[at], 0xFFFF)]:
                at += 1
            if at == start:
                mark = characters[at]
                at += 1
                spaced = at < stop and characters[at] <= 32
                if spaced and (mark == 46 or mark == 63 or mark == 33):  # . ? !
                    gap |= PAUSE | SENTENCE
                elif spaced and (mark == 44 or mark == 59 or mark == 58):  # , ; :
                    gap |= PAUSE
                elif mark == 40 or mark == 91:  # ( [
                    gap |= BRACKET
                continue
            if at - start == 1 and characters[start] == 115 and start > text_bounds[text]:
                before = characters[start - 1]
                if before == 39 or before == 0x2019:
                    continue
            starts[count], ends[count], gaps[count] = start, at, gap
            count, gap = count + 1, 0
        bounds[text + 1] = count
    return starts[:count], ends[:count], gaps[:count], bounds


@kernel
def _hash_spans(characters: Array, starts: Array, ends: Array) -> Array:
    keys = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        key = FNV_OFFSET
        for at in range(starts[span], ends[span]):
            key = (key ^ np.uint64(characters[at])) * FNV_PRIME
        keys[span] = key
    return keys


@kernel
def _number_distinct(keys: Array) -> tuple[Array, Array]:
    """Numbers keys in order of first appearance, and gives the place of each first."""
    size = 16
    while size < 2 * len(keys):
        size *= 2
    slots = np.zeros(size, np.int32)
    ids, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    count = 0
    for at in range(len(keys)):
        slot = np.int64((keys[at] ^ (keys[at] >> np.uint64(32))) & np.uint64(size - 1))
        while slots[slot] and keys[firsts[slots[slot] - 1]] != keys[at]:
            slot = (slot + 1) & (size - 1)
        if not slots[slot]:
            firsts[count] = at
            count += 1
            slots[slot] = count
        ids[at] = slots[slot] - 1
    return ids, firsts[:count]
