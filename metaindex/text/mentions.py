"""Sums up dictionary matches into one small record for each citation and heading."""

import numpy as np

from metaindex.arrays import Array, Matrix, csr, kernel, offsets
from metaindex.text.dictionary import CONCEPT_TERM, PREFERRED_TERM, HeadingMatches
from metaindex.text.tokens import BRACKET, Tokens

# A record is eight bytes, stored as one matrix entry. These are its fields.
IN_TITLE = 0  # longest matches of the heading's own terms
IN_ABSTRACT = 1
NESTED = 2  # matches inside a longer one
AS_CONCEPT = 3  # matches of a supplementary concept mapped to the heading
ABBREVIATED = 4  # uses of an abbreviation that the text defines for a match
FIRST = 5  # place in the abstract, from 1 to 255; 0 for none
LAST = 6
FLAGS = 7

NESTED_IN_TITLE, CONCEPT_IN_TITLE, PREFERRED, SPELLED_OUT, SEVERAL_WORDS = 1, 2, 4, 8, 16


def fields(mentions: Matrix) -> Array:
    """The records as a table, with a row for each stored entry."""
    return mentions.data.view(np.uint8).reshape(-1, 8)


def summarize(found: HeadingMatches, tokens: Tokens, heading_count: int) -> Matrix:
    """`tokens` holds each citation's title, then its abstract."""
    matches = found.matches
    pairs, entries = np.unique(
        matches.text // 2 * heading_count + found.heading, return_inverse=True
    )
    records = np.zeros((len(pairs), 8), np.uint8)
    _fill(
        records, entries, matches.text, matches.start, matches.end, matches.longest, found.kind,
        tokens.ids, tokens.gaps, tokens.bounds, tokens.is_acronym,
    )  # fmt: skip
    lengths = np.bincount(pairs // heading_count, minlength=len(tokens.bounds) // 2)
    return csr(
        records.view(np.uint64).ravel(), pairs % heading_count, offsets(lengths), heading_count
    )


@kernel
def _fill(
    records: Array, entries: Array, text: Array, start: Array, end: Array, longest: Array,
    kind: Array, ids: Array, gaps: Array, bounds: Array, is_acronym: Array,
) -> None:  # fmt: skip
    for match in range(len(entries)):
        record = records[entries[match]]
        in_title = text[match] % 2 == 0
        first_token, stop = bounds[text[match]], bounds[text[match] + 1]
        if kind[match] == CONCEPT_TERM:
            field = AS_CONCEPT
            record[FLAGS] |= CONCEPT_IN_TITLE * in_title
        elif not longest[match]:
            field = NESTED
            record[FLAGS] |= NESTED_IN_TITLE * in_title
        else:
            field = IN_TITLE if in_title else IN_ABSTRACT
        record[field] = min(record[field] + 1, 255)
        several_words = end[match] - start[match] > 1
        record[FLAGS] |= PREFERRED * (kind[match] == PREFERRED_TERM) | SEVERAL_WORDS * several_words
        record[FLAGS] |= SPELLED_OUT * (several_words or not is_acronym[ids[start[match]]])
        if not in_title:
            record[LAST] = 1 + 254 * (start[match] - first_token) // (stop - first_token)
            record[FIRST] = record[FIRST] or record[LAST]
        after = end[match]
        if longest[match] and after < stop and gaps[after] & BRACKET and is_acronym[ids[after]]:
            uses = 0
            for token in range(after + 1, min(stop, after + 2000)):
                uses += ids[token] == ids[after]
            record[ABBREVIATED] = max(record[ABBREVIATED], min(uses, 255))
