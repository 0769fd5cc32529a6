"""Turns text into index terms. Engines get the terms and never analyse, so they cannot differ."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metaindex.arrays import Array
from metaindex.text.tokens import Tokens, tokenize
from metaindex.text.words import stems

Words = tuple[str, ...]

# Superscripts lose their markup, which leaves words like BRAFV600E and KRASmut.
FUSED = re.compile(
    r"([A-Z][A-Z\d]{2,6}?)([A-Z]\d{2,4}[A-Z]|mut|wt|ITD)|([A-Z]{4})([A-Z]\d{3})", re.ASCII
)
LONGEST_TERM = 60
# Many trials set a limit on this filtration rate, which is not the gene EGFR.
KIDNEY_FUNCTION = "eGFR"
# The word after "non" is one term with it, so that "small cell" is not in "non-small cell".
NON = "non_"


def word_terms(tokens: Tokens) -> list[str]:
    """For each distinct word: its stem, nothing for a stop word, or the stems of its two parts.

    Short acronyms keep their capitals, so that the gene MET is not the verb.
    """
    terms = [stem[:LONGEST_TERM] for stem in tokens.stems]
    for number, word in enumerate(tokens.words):
        if word == KIDNEY_FUNCTION:
            terms[number] = "GFR"
        elif len(word) > 5 and (parts := FUSED.fullmatch(word)):
            terms[number] = " ".join(stems([part for part in parts.groups() if part]))
    return terms


class Analysis:
    """The terms of a batch of texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.tokens = tokenize(texts)
        terms = np.array(word_terms(self.tokens), object)
        self.terms: Array = terms[self.tokens.ids]
        self._is_term = (terms != "")[self.tokens.ids]
        self.follows_non = np.roll(np.isin(terms, ("non", "NON"))[self.tokens.ids], 1)
        self.follows_non[self.tokens.bounds[self.tokens.bounds < len(self.terms)]] = False
        self.follows_non &= self._is_term
        for at in np.flatnonzero(self.follows_non).tolist():
            self.terms[at - 1 : at + 1] = "", NON + self.terms[at]
            self._is_term[at - 1] = False

    def joined(self, chosen: Array | None = None) -> list[str]:
        """Each text's terms with spaces between, from all tokens or from the chosen ones."""
        kept = np.flatnonzero(self._is_term if chosen is None else self._is_term & chosen)
        terms = self.terms[kept].tolist()
        bounds = np.searchsorted(kept, self.tokens.bounds).tolist()
        return [" ".join(terms[start:end]) for start, end in pairwise(bounds)]


def apart(words: Words) -> Words:
    """With each "non" as a word of its own."""
    return tuple(" ".join(words).replace(NON, "non ").split())


def phrases(texts: Sequence[str]) -> list[Words]:
    return [tuple(joined.split()) for joined in Analysis(texts).joined()]


def phrase(text: str) -> Words:
    return phrases([text])[0]
