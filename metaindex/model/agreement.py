"""Makes a citation's check tags agree with each other, once each has been decided."""

import numpy as np

from metaindex.arrays import Array, Matrix, from_entries
from metaindex.mesh.check_tags import ANIMALS, HUMANS
from metaindex.mesh.vocabulary import Vocabulary

# Searchers drop what has Animals and lacks Humans, so there Humans needs only this much of its
# usual cut-off.
BESIDE_ANIMALS = 0.45


def implied_tags(assigned: Matrix, implications: Array) -> Matrix:
    """The tags that the assigned ones bring, each with the highest score of those that bring it."""
    tags, pairs = np.unique(implications, return_inverse=True)
    scores = assigned[:, tags].toarray()
    for given, implied in pairs.reshape(-1, 2):
        np.maximum(scores[:, implied], scores[:, given], out=scores[:, implied])
    rows, at = np.nonzero(scores)
    return from_entries(scores[rows, at], rows, tags[at], assigned.shape)


def possible_humans(
    assigned: Matrix, chances: Matrix, cutoffs: Array, vocabulary: Vocabulary
) -> Matrix:
    """Humans, for the citations that have Animals and may well be about people too."""
    animals, humans = (vocabulary.numbers.get(ui, len(cutoffs)) for ui in (ANIMALS, HUMANS))
    if max(animals, humans) >= len(cutoffs):
        return Matrix(assigned.shape, dtype=np.float32)
    has_animals, own = assigned[:, [animals]].toarray()[:, 0], chances[:, [humans]].toarray()[:, 0]
    rows = np.flatnonzero((has_animals > 0) & (own > BESIDE_ANIMALS * cutoffs[humans]))
    return from_entries(own[rows], rows, np.full(len(rows), humans), assigned.shape)
