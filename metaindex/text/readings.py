"""How each dictionary match reads where it stands: whether it is denied, and what is beside it."""

from collections.abc import Sequence

import numpy as np

from metaindex.arrays import Array, Matrix, csr, kernel, offsets
from metaindex.text.abbreviations import long_form
from metaindex.text.dictionary import HeadingMatches
from metaindex.text.negation import ABSENT
from metaindex.text.tokens import BRACKET, PAUSE, SENTENCE, Tokens, keys_of

# A match's flags.
NEGATED = 1
NESTED = 2  # inside a longer term
DEFINED_OTHERWISE = 4  # an acronym that the text gives another meaning
CAPITALISED = 8  # in the middle of a sentence
IN_A_NAME = 16  # and beside another such word, as in Boston Naming Test
IN_CAPITALS = 32
RULED_OUT = 64  # negated, and itself what is said to be absent
# With any of these, a match is no reason to assign its heading.
DOUBTS = NEGATED | NESTED | DEFINED_OTHERWISE

TITLE, UNLABELLED, BACKGROUND, AIM, METHODS, RESULTS, CONCLUSION = range(7)
LABELS = {
    BACKGROUND: "background introduction context importance rationale",
    AIM: "objective objectives aim aims purpose",
    METHODS: "methods method design setting patients participants subjects interventions measures",
    RESULTS: "results result findings",
    CONCLUSION: "conclusion conclusions interpretation discussion significance relevance",
}
SECTION_OF = {word: section for section, words in LABELS.items() for word in words.split()}
# As in "Materials and methods".
LONGEST_LABEL = 3

# The bytes of an entry of `Batch.readings`.
FLAGS, SECTION, SENTENCE_NUMBER, KIND = range(4)
# An entry of `Batch.surroundings` is four codes of two bytes: two words on each side.
FAR_BEFORE, BEFORE, AFTER, FAR_AFTER = range(4)
# Lower codes are punctuation's flags.
EDGE, NUMBER, FIRST_WORD_CODE = 8, 9, 10


def flags_of(found: HeadingMatches, tokens: Tokens, texts: Sequence[str], denied: Array) -> Array:
    """The flags above, for each match. `denied` is the tokens' `denials`."""
    text, start, end, _, longest = found.matches
    is_capital = tokens.is_capitalised[tokens.ids]
    is_capital &= tokens.gaps & SENTENCE == 0
    is_capital = np.append(is_capital, False)
    is_capital[tokens.bounds] = False
    # Titles may capitalise every word.
    capitalised = is_capital[start] & (text % 2 == 1)
    is_joined = np.append(tokens.gaps == 0, False)
    in_name = is_capital[end] & is_joined[end] | is_capital[start - 1] & is_joined[start]
    is_acronym = tokens.is_acronym[tokens.ids[start]] & (end - start == 1)
    flags = (
        NEGATED * (denied[start] > 0)
        | RULED_OUT * (denied[start] == ABSENT)
        | NESTED * ~longest
        | DEFINED_OTHERWISE * _is_defined_otherwise(found, is_acronym, tokens, texts)
        | CAPITALISED * (capitalised & ~is_acronym)
        | IN_A_NAME * (capitalised & in_name)
        | IN_CAPITALS * is_acronym
    )
    return flags.astype(np.uint8)


def read_matches(
    found: HeadingMatches, flags: Array, tokens: Tokens, heading_count: int
) -> tuple[Matrix, Matrix]:
    """`Batch.readings` and `Batch.surroundings`, which have an entry for each match."""
    text, start, end, _, _ = found.matches
    openings = np.flatnonzero(tokens.gaps & SENTENCE)
    sentences = np.diff(np.searchsorted(openings, [tokens.bounds[text], start], "right"), axis=0)[0]
    fields = (flags, _sections(text, start, tokens), np.minimum(sentences, 255), found.kind)
    codes = keys_of(tokens.lowered) % np.uint64(2**16 - FIRST_WORD_CODE) + FIRST_WORD_CODE
    codes[np.array([word.isdecimal() for word in tokens.words], bool)] = NUMBER
    beside = _beside(
        text, start, end, codes.astype(np.uint16), tokens.ids, tokens.gaps, tokens.bounds
    )
    bounds = offsets(np.bincount(text // 2, minlength=len(tokens.bounds) // 2))
    entries = (np.column_stack(fields).astype(np.uint8).view(np.uint32), beside.view(np.uint64))
    readings, surroundings = (csr(e.ravel(), found.heading, bounds, heading_count) for e in entries)
    return readings, surroundings


def fields(readings: Matrix) -> Array:
    return readings.data.view(np.uint8).reshape(-1, 4)


def codes_of(surroundings: Matrix) -> Array:
    return surroundings.data.view(np.uint16).reshape(-1, 4)


def _is_defined_otherwise(
    found: HeadingMatches, is_acronym: Array, tokens: Tokens, texts: Sequence[str]
) -> Array:
    """An acronym is, if it is spelled out and no term of its heading ends just before it."""
    text, start, end, phrase, _ = found.matches
    headings = found.heading.astype(np.int64)
    bracketed = np.flatnonzero(is_acronym & (tokens.gaps[start] & BRACKET > 0))
    ends = np.sort(headings << 32 | end)
    places = headings[bracketed] << 32 | start[bracketed]
    is_unconfirmed = np.searchsorted(ends, places - 1) == np.searchsorted(ends, places, "right")
    defined = [
        at
        for at in bracketed[is_unconfirmed].tolist()
        if long_form(
            tokens.words[tokens.ids[start[at]]], texts[text[at]], tokens.starts[start[at]] - 1
        )
    ]
    uses = (text // 2 << 24 | phrase) << 20 | headings
    return is_acronym & np.isin(uses, uses[defined])


def _sections(text: Array, start: Array, tokens: Tokens) -> Array:
    named = np.array([SECTION_OF.get(word, 0) for word in tokens.lowered], np.uint8)[tokens.ids]
    labels = np.flatnonzero(named[:-1] * (tokens.gaps[1:] & ~np.uint8(BRACKET) == PAUSE))
    openings = np.union1d(np.flatnonzero(tokens.gaps & SENTENCE), tokens.bounds)
    place = labels - openings[np.searchsorted(openings, labels, "right") - 1]
    follows_and = tokens.are({"and"})[tokens.ids[labels - 1]]
    labels = np.append(-1, labels[(place == 0) | (place < LONGEST_LABEL) & follows_and])
    latest = labels[np.searchsorted(labels, start, "right") - 1]
    sections = np.where(latest >= tokens.bounds[text], np.append(named, 0)[latest], UNLABELLED)
    return np.where(text % 2 == 0, TITLE, sections)


@kernel
def _beside(
    texts: Array, starts: Array, ends: Array, codes: Array, ids: Array, gaps: Array, bounds: Array
) -> Array:
    """Punctuation counts as a word."""
    beside = np.empty((len(starts), 4), np.uint16)
    for match in range(len(starts)):
        low, high = bounds[texts[match]], bounds[texts[match] + 1]
        for near, step in ((BEFORE, -1), (AFTER, 1)):
            token, may_be_gap = starts[match] - 1 if step < 0 else ends[match], True
            for field in (near, near + step):
                if not low <= token < high:
                    beside[match, field] = EDGE
                elif may_be_gap and gaps[token + (step < 0)]:
                    beside[match, field], may_be_gap = gaps[token + (step < 0)], False
                else:
                    beside[match, field], may_be_gap = codes[ids[token]], True
                    token += step
    return beside
