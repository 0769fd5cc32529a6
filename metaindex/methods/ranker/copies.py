"""Altered copies of training citations, which teach the ranker what the originals seldom show.

Some lack their abstract or their source. Others gain decoys: terms of headings that have nothing
to do with them, as in a figure of speech or a trial's name, or that are said to be absent.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Matrix, pattern
from metaindex.mesh.check_tags import SPECIES
from metaindex.methods.corpus import Corpus

NO_ABSTRACT = {"abstract": ""}
NO_SOURCE = {"journal": "", "affiliation": "", "date": None}
# What each copy loses, in turn. Those that keep their abstract get decoys.
LOSSES: tuple[dict[str, Any], ...] = (
    NO_ABSTRACT,
    NO_SOURCE,
    NO_ABSTRACT | NO_SOURCE,
    {},
    NO_SOURCE,
)
DECOYS, MOST_USES, IN_TITLE, OF_SPECIES = 3, 6, 0.7, 0.04
DENIED_SHARE = 0.4
# Any term may be denied, but a phrase of several words is seldom used in another sense.
ONE_WORD, PLAIN_TERM = re.compile(r"[A-Za-z]+"), re.compile(r"[A-Za-z ]+")
# A decoy goes where a noun might.
BEFORE_A_NOUN = re.compile(r"^|\b(?:the|a|of|in|with|and|for) ")


def altered_copies(
    originals: Corpus, positives: Array, companions: Matrix, random: np.random.Generator
) -> pa.Table:
    """`companions` has, for each heading, those that often go with it."""
    citations, vocabulary, labels = (
        originals.batch.citations,
        originals.vocabulary,
        originals.labels,
    )
    weights = np.sqrt(positives + 1.0)
    # A wrong species does most harm. A rare one must not have more decoys than true mentions.
    species = [vocabulary.numbers[ui] for ui in SPECIES if ui in vocabulary.numbers]
    weights[species] += (
        OF_SPECIES * weights.sum() * positives[species] / max(positives[species].sum(), 1)
    )
    decoys = random.choice(len(weights), (len(citations), DECOYS), p=weights / weights.sum())
    # Only a heading that would fit shows what a denial is worth.
    fitting = Matrix(pattern(labels) @ companions)
    is_denied = (random.random(len(citations)) < DENIED_SHARE) & (np.diff(fitting.indptr) > 0)
    places = random.integers(fitting.indptr[:-1][is_denied], fitting.indptr[1:][is_denied])
    decoys[is_denied, 0] = fitting.indices[places]
    terms = iter(vocabulary.descriptors["terms"].take(decoys.ravel()).to_pylist())
    copies = citations.to_pylist()
    for row, copy in enumerate(copies):
        copy |= LOSSES[row % len(LOSSES)]
        own = labels.indices[labels.indptr[row] : labels.indptr[row + 1]]
        for at, decoy in enumerate(decoys[row]):
            denies = is_denied[row] and not at
            short = list(filter((PLAIN_TERM if denies else ONE_WORD).fullmatch, next(terms)))
            if short and copy["abstract"] and decoy not in own:
                term = short[random.integers(len(short))]
                # An acronym matches only in capitals.
                term = term if term.isupper() else term.lower()
                term = f"no {term} but" if denies else term
                uses = int(random.random() < IN_TITLE), int(random.integers(1, MOST_USES))
                for field, count in zip(("title", "abstract"), uses, strict=True):
                    copy[field] = _with(copy[field], term, count, random)
    return pa.Table.from_pylist(copies, citations.schema)


def _with(text: str, term: str, count: int, random: np.random.Generator) -> str:
    places = [match.end() for match in BEFORE_A_NOUN.finditer(text)]
    for place in sorted(random.permutation(places)[:count], reverse=True):
        text = f"{text[:place]}{term} {text[place:]}"
    return text
