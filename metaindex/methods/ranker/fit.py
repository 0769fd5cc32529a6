"""How well a citation fits the topics of those that usually have a heading.

Stems get short vectors by latent semantic analysis. A heading's profile is the mean vector of its
citations, or of its branch's where it has few. The heading's own words are left out of the
comparison, so "the elephant in the room" must fit Elephants by its other words.
"""

from functools import partial

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, kernel, pattern, with_data
from metaindex.methods.ranker.inputs import Columns
from metaindex.text.bags import COUNT_MASK, TITLE_BIT, renumber
from metaindex.text.batch import Batch, unit_rows

DIMENSIONS = 64
MOST_STEMS, LEAST_CITATIONS = 12_000, 3
# The space is found from a sample of this many citations.
SAMPLE = 20_000
# A heading's branch counts for this many of its own citations.
BRANCH_WEIGHT = 2.0
# In the order of `_measure`'s rows.
MEASURES = ("fit", "fit without its words", "fit of its sentences")


def stem_space(batch: Batch, seed: int) -> Arrays:
    """A vector for each common stem. It reads no indexing, so all folds share it."""
    stems = batch.take(np.arange(0, len(batch), len(batch) // SAMPLE + 1)).term_stems
    frequency = np.bincount(stems.indices, minlength=stems.shape[1])
    common = np.argsort(-frequency, kind="stable")[:MOST_STEMS]
    common = common[frequency[common] >= LEAST_CITATIONS]
    rows = np.full(stems.shape[1], -1, np.int32)
    rows[common] = np.arange(len(common))
    idf = np.log(stems.shape[0] / frequency[common]).astype(np.float32)
    counts = _weighted(stems, rows, len(common))
    texts = unit_rows(with_data(counts, counts.data * idf[counts.indices]))
    mean = texts.mean(axis=0)
    axes = np.random.default_rng(seed).standard_normal((len(common), DIMENSIONS), np.float32)
    for _ in range(3):
        places = texts @ axes - mean @ axes
        axes = np.linalg.qr(texts.T @ places)[0]
    # What all citations share says nothing of their topics.
    shared = mean @ axes / max(np.linalg.norm(mean @ axes), 1e-9)
    vectors = np.zeros((len(common), DIMENSIONS), np.float32)
    vectors[:, : axes.shape[1]] = (axes - np.outer(axes @ shared, shared)) * idf[:, None]
    return {"rows": rows, **_narrowed(vectors)}


def topics_of(batch: Batch, space: Arrays) -> Array:
    """A unit vector for each citation."""
    counts = _weighted(batch.term_stems, space["rows"], len(space["scales"]))
    return _unit(counts @ (space["vectors"] * space["scales"][:, None]))


def profiles_from(sums: Array, positives: Array, lineage: Matrix) -> Arrays:
    """`sums` has, for each heading, the sum of its citations' `topics_of`."""
    links, sizes = pattern(lineage), positives.astype(np.float32)[:, None]
    in_branch, known = links.T @ (sums / (sizes + 3)), links.T @ (sizes / (sizes + 3))
    # The narrower a branch, the more it says of its members.
    weights = (known + 1) ** -1.7
    usual = links @ (in_branch * weights) / np.maximum(links @ (known * weights), 1e-6)
    profiles = (sums + BRANCH_WEIGHT * usual) / (sizes + BRANCH_WEIGHT)
    return _narrowed(_unit(profiles)) | {"focus": np.linalg.norm(profiles, axis=1)}


def fit_columns(batch: Batch, pairs: Matrix, space: Arrays, profiles: Arrays) -> Columns:
    scaled = cosines(batch, pairs, space, profiles, len(MEASURES)) / 1.4 + 0.3
    columns = dict(zip(MEASURES, scaled, strict=True))
    return columns | {"focus of its profile": profiles["focus"][pairs.indices]}


def cosines(batch: Batch, pairs: Matrix, space: Arrays, profiles: Arrays, count: int) -> Array:
    """The first of MEASURES alone, or all of them, for each pair."""
    stems, terms = batch.term_stems, batch.featurizer.analyzer.term_stems
    found, rows = np.empty((count, pairs.nnz), np.float32), space["rows"][stems.indices]
    _measure(
        pairs.indptr, pairs.indices, stems.indptr, stems.indices, stems.data, _weights(stems.data),
        rows, terms["heading_bounds"], terms["bounds"], terms["stems"], stems.shape[1],
        space["vectors"], space["scales"], profiles["vectors"], found,
    )  # fmt: skip
    return found * profiles["scales"][pairs.indices]


def _weights(entries: Array) -> Array:
    return 1 + np.log((entries & COUNT_MASK) + (entries & TITLE_BIT > 0), dtype=np.float32)


def _weighted(stems: Matrix, rows: Array, count: int) -> Matrix:
    return renumber(with_data(stems, _weights(stems.data)), rows, count)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _narrowed(vectors: Array) -> Arrays:
    """A byte for each number, and a scale for each vector."""
    scales = np.maximum(np.abs(vectors).max(axis=1, initial=0), 1e-9).astype(np.float32) / 127
    return {"vectors": np.rint(vectors / scales[:, None]).astype(np.int8), "scales": scales}


@kernel
def _measure(
    pair_bounds: Array, headings: Array, indptr: Array, stems: Array, entries: Array,
    weights: Array, rows: Array, heading_bounds: Array, bounds: Array, own_stems: Array,
    stem_count: int, vectors: Array, scales: Array, profiles: Array, found: Array,
) -> None:  # fmt: skip
    """`rows` has each entry's row of `vectors`, or -1. Higher rows are rarer stems."""
    whole, rest = np.empty(DIMENSIONS, np.float32), np.empty(DIMENSIONS, np.float32)
    near, by_sentence = np.empty(DIMENSIONS, np.float32), np.empty((32, DIMENSIONS), np.float32)
    entry_of, held = np.full(stem_count, -1, np.int64), np.empty(stem_count, np.int64)
    held_for, is_brief = np.full(len(stems), -1, np.int64), len(found) == 1
    for citation in range(len(indptr) - 1):
        whole[:], by_sentence[:] = 0, 0
        for entry in range(indptr[citation], indptr[citation + 1]):
            if rows[entry] >= 0:
                entry_of[stems[entry]], row = entry, rows[entry]
                _add(whole, vectors[row], weights[entry] * scales[row])
                for bit in range(8, 8 if is_brief else 32):
                    if entries[entry] >> bit & 1:
                        _add(by_sentence[bit], vectors[row], scales[row])
        for pair in range(pair_bounds[citation], pair_bounds[citation + 1]):
            heading, count, rarest, sentences = headings[pair], 0, -1, 0
            fit = _cosine(whole, profiles[heading])
            for measure in range(len(found)):
                found[measure, pair] = fit
            if is_brief:
                continue
            for at in range(bounds[heading_bounds[heading]], bounds[heading_bounds[heading + 1]]):
                own = entry_of[own_stems[at]]
                if own >= indptr[citation] and held_for[own] != pair:
                    held_for[own], held[count] = pair, own
                    count += 1
                    if rows[own] > rarest:
                        rarest, sentences = rows[own], entries[own]
            if not count:
                continue
            rest[:], near[:] = 0, 0
            _add(rest, whole, np.float32(1))
            for own in held[:count]:
                _add(rest, vectors[rows[own]], -weights[own] * scales[rows[own]])
            for bit in range(8, 32):
                if sentences >> bit & 1:
                    _add(near, by_sentence[bit], np.float32(1))
                    for own in held[:count]:
                        if entries[own] >> bit & 1:
                            _add(near, vectors[rows[own]], -scales[rows[own]])
            found[1, pair] = _cosine(rest, profiles[heading])
            found[2, pair] = _cosine(near, profiles[heading])


@kernel
def _add(total: Array, vector: Array, weight: float) -> None:
    for at in range(DIMENSIONS):
        total[at] += weight * np.float32(vector[at])


@partial(kernel, fastmath=True)
def _cosine(vector: Array, profile: Array) -> float:
    """But for the profile's scale."""
    product, square = np.float32(0), np.float32(1e-4)
    for at in range(DIMENSIONS):
        product += vector[at] * np.float32(profile[at])
        square += vector[at] * vector[at]
    return product / np.sqrt(square)
