"""Bags of features, and the lexicon that gives features their columns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    from_entries,
    keep_entries,
    kernel,
    lookup,
    row_numbers,
    under,
)
from metaindex.text.tokens import SENTENCE, Tokens, keys_of

# An entry's low byte is its count. Each higher bit is a place where it occurs: the title, then
# the abstract's sentences.
COUNT_MASK = 0xFF
TITLE_BIT = 1 << 8
SENTENCE_BITS = 23
MOST_FEATURES = 400_000
KEYS_AT_ONCE = 2_000_000


class Bag(NamedTuple):
    """Citations by features, where column `i` is the feature with `keys[i]`."""

    keys: Array
    counts: Matrix

    def census(self) -> Arrays:
        """The keys in ascending order, and how many citations have each."""
        order = np.argsort(self.keys)
        frequency = np.bincount(self.counts.indices, minlength=len(order)).astype(np.int32)
        citations = np.array(self.counts.shape[:1])
        return {"keys": self.keys[order], "frequency": frequency[order], "citations": citations}


def bag_of_tokens(tokens: Tokens, forms: Sequence[str]) -> Bag:
    """Counts each citation's words under the given forms, leaving out the empty ones."""
    form_keys = keys_of(forms)
    keys = np.unique(form_keys[form_keys != keys_of([""])[0]])
    columns = lookup(keys, form_keys)[tokens.ids]
    entries, indices, indptr = _count(columns, tokens.gaps, tokens.bounds, len(keys))
    return Bag(keys, csr(entries, indices, indptr, len(keys)))


def bigrams_of(tokens: Tokens) -> tuple[Array, Array]:
    """Two adjacent stems with no punctuation between: the first one's place, and a key."""
    keys = keys_of(tokens.stems)[tokens.ids]
    is_stem = keys != keys_of([""])[0]
    follows = np.append(is_stem & (tokens.gaps == 0), False)
    follows[tokens.bounds] = False
    firsts = np.flatnonzero(is_stem & follows[1:])
    return firsts, keys[firsts] * np.uint64(1_000_003) + keys[firsts + 1]


def bag_of_bigrams(tokens: Tokens) -> Bag:
    firsts, keys = bigrams_of(tokens)
    return bag_of_entries(row_numbers(tokens.bounds)[firsts] // 2, keys, len(tokens.bounds) // 2)


def bag_of_entries(rows: Array, entry_keys: Array, citations: int) -> Bag:
    keys, columns = np.unique(entry_keys, return_inverse=True)
    counts = from_entries(np.ones(len(rows), np.uint32), rows, columns, (citations, len(keys)))
    counts.data = np.minimum(counts.data, COUNT_MASK)
    return Bag(keys, counts)


def join(bags: Sequence[Bag]) -> Bag:
    counts = sparse.hstack([bag.counts for bag in bags], format="csr")
    return Bag(np.concatenate([bag.keys for bag in bags]), counts)


def renumber(counts: Matrix, columns: Array, column_count: int) -> Matrix:
    """Moves column `i` to `columns[i]`, or drops it for -1."""
    moved = csr(counts.data, columns[counts.indices], counts.indptr, column_count)
    kept = keep_entries(moved, moved.indices >= 0)
    # A fixed order within a row makes sums the same whatever else is in the batch.
    kept.sort_indices()
    return kept


class Lexicon:
    """The features seen in training. Columns run from the commonest to the rarest."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.idf = arrays["idf"]

    @classmethod
    def build(cls, censuses: Sequence[Arrays], name: str, least_citations: int) -> "Lexicon":
        """From the `census` of each of many bags, which is kept under `name`."""
        sizes = [(len(c[f"{name}.keys"]), c[f"{name}.citations"][0]) for c in censuses]
        key_count, citations = map(int, np.sum(sizes, axis=0))
        keys, frequency = np.empty(0, np.uint64), np.empty(0, np.int64)
        # Keys are hashes, so equal ranges of them hold about equal shares of a large vocabulary.
        ranges = key_count // KEYS_AT_ONCE + 1
        for low, high in pairwise(2**64 * at // ranges for at in range(ranges + 1)):
            found = [_between(under(name, each), low, high - 1) for each in censuses]
            keys, counts = map(np.concatenate, zip((keys, frequency), *found, strict=True))
            keys, merged = np.unique(keys, return_inverse=True)
            frequency = np.bincount(merged, counts, len(keys)).astype(np.int64)
            kept = np.flatnonzero(frequency >= least_citations)
            kept = np.sort(kept[np.argsort(-frequency[kept], kind="stable")[:MOST_FEATURES]])
            keys, frequency = keys[kept], frequency[kept]
        order = np.argsort(-frequency, kind="stable")
        idf = np.log(citations / frequency[order]).astype(np.float32)
        return cls({"keys": keys, "columns": np.argsort(order).astype(np.int32), "idf": idf})

    def __len__(self) -> int:
        return len(self.idf)

    def columns(self, keys: Array) -> Array:
        """The column of each key, or -1."""
        found = lookup(self.arrays["keys"], keys)
        found[found >= 0] = self.arrays["columns"][found[found >= 0]]
        return found

    def matrix(self, bag: Bag) -> Matrix:
        return renumber(bag.counts, self.columns(bag.keys), len(self))


def _between(census: Arrays, lowest: int, highest: int) -> tuple[Array, Array]:
    keys = census["keys"]
    run = slice(
        keys.searchsorted(np.uint64(lowest)), keys.searchsorted(np.uint64(highest), "right")
    )
    return keys[run].copy(), census["frequency"][run].copy()


@kernel
def _count(columns: Array, gaps: Array, bounds: Array, width: int) -> tuple[Array, Array, Array]:
    data, indices = np.zeros(len(columns), np.uint32), np.empty(len(columns), np.int32)
    indptr = np.zeros(len(bounds) // 2 + 1, np.int64)
    latest = np.full(width, -1, np.int64)
    size = 0
    for citation in range(len(indptr) - 1):
        sentence = 0
        for token in range(bounds[2 * citation], bounds[2 * citation + 2]):
            place = TITLE_BIT
            if token >= bounds[2 * citation + 1]:
                sentence += (gaps[token] & SENTENCE) != 0
                place = TITLE_BIT << (1 + sentence % SENTENCE_BITS)
            column = columns[token]
            if column < 0:
                continue
            if latest[column] < indptr[citation]:
                latest[column], indices[size] = size, column
                size += 1
            entry = data[latest[column]]
            data[latest[column]] = (entry | place) + ((entry & COUNT_MASK) < COUNT_MASK)
        indptr[citation + 1] = size
    return data[:size], indices[:size], indptr
