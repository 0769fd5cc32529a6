"""Makes a citation's check tags agree with each other, once each has been decided."""

import numpy as np

from metaindex.arrays import Array, Matrix, from_entries, keep_entries, pattern, row_numbers
from metaindex.mesh.check_tags import ANIMALS, HUMANS, SPECIES
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.pairs import values_at
from metaindex.text import readings
from metaindex.text.batch import Batch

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


def is_ruled_out(assigned: Matrix, batch: Batch, ancestors: Matrix) -> Array:
    """For each entry, whether it is a species that the text names only to say that it is absent,
    or is Animals with no other animal to rest on. Training has too few such texts to learn from."""
    numbers, matches = batch.vocabulary.numbers, batch.readings
    is_species = np.isin(matches.indices, [numbers.get(ui, -1) for ui in SPECIES])
    is_absent = readings.fields(matches)[:, readings.FLAGS] & readings.RULED_OUT > 0
    absent = pattern(keep_entries(matches, is_species & is_absent))
    absent = keep_entries(
        absent, values_at(absent, pattern(keep_entries(matches, ~is_absent))) == 0
    )
    dropped = values_at(assigned, absent) > 0
    if absent.nnz and numbers.get(ANIMALS, ancestors.shape[1]) < ancestors.shape[1]:
        rows, animals = row_numbers(assigned.indptr), ancestors[:, [numbers[ANIMALS]]].nonzero()[0]
        others = (
            np.isin(assigned.indices, np.setdiff1d(animals, numbers.get(HUMANS, -1))) & ~dropped
        )
        has_no_animal = (np.diff(absent.indptr) > 0)[rows] & ~np.isin(rows, rows[others])
        dropped |= has_no_animal & (assigned.indices == numbers[ANIMALS])
    return dropped
