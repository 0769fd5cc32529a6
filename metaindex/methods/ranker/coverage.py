"""How much of a heading's terms a citation holds, in any order. Rare stems count for more."""

import numpy as np

from metaindex.arrays import Array, Matrix, csr, kernel
from metaindex.methods.ranker.inputs import Columns
from metaindex.text.bags import COUNT_MASK, TITLE_BIT
from metaindex.text.batch import Batch

# In the order of `_measure`'s columns.
MEASURES = (
    "coverage in the text",
    "coverage in the title",
    "coverage in one sentence",
    "coverage of the preferred term",
    "sentences holding a whole term",
    "rarity of what is held",
    "repeats of the rarest stem",
)
LEAST_COVERAGE = 0.55
MOST_COVERED = 1_000


def covered_headings(batch: Batch) -> Matrix:
    """Headings with a term whose rarest stem, and most of the rest, the citation holds."""
    stems, terms = batch.term_stems, batch.featurizer.analyzer.term_stems
    strengths, headings, bounds = _anchored(
        stems.indptr, stems.indices, stems.data, terms["anchor_bounds"], terms["anchored"],
        terms["owners"], terms["bounds"], terms["stems"], terms["rarity"], batch.shape[1],
    )  # fmt: skip
    return csr(strengths, headings, bounds, batch.shape[1])


def coverage(batch: Batch, pairs: Matrix) -> Columns:
    """Each of MEASURES, for each pair."""
    stems, terms = batch.term_stems, batch.featurizer.analyzer.term_stems
    measures = np.zeros((pairs.nnz, len(MEASURES)), np.float32)
    _measure(
        pairs.indptr, pairs.indices, stems.indptr, stems.indices, stems.data,
        terms["heading_bounds"], terms["bounds"], terms["stems"], terms["rarity"], measures,
    )  # fmt: skip
    return dict(zip(MEASURES, measures.T, strict=True))


@kernel
def _anchored(
    indptr: Array, indices: Array, places: Array, anchor_bounds: Array, anchored: Array,
    owners: Array, bounds: Array, stems: Array, rarity: Array, width: int,
) -> tuple[Array, Array, Array]:  # fmt: skip
    room = (len(indptr) - 1) * MOST_COVERED
    data, headings = np.empty(room, np.float32), np.empty(room, np.int32)
    found_bounds, latest = np.zeros(len(indptr), np.int64), np.full(width, -1, np.int64)
    held, size = np.zeros(len(rarity), np.uint32), 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            held[indices[entry]] = places[entry]
        for anchor in indices[indptr[row] : indptr[row + 1]]:
            for term in anchored[anchor_bounds[anchor] : anchor_bounds[anchor + 1]]:
                whole = part = 0.0
                together = held[anchor]
                for at in range(bounds[term], bounds[term + 1]):
                    whole += rarity[stems[at]]
                    part += rarity[stems[at]] * (held[stems[at]] > 0)
                    together &= held[stems[at]]
                if part < LEAST_COVERAGE * whole:
                    continue
                strength = (part / whole) ** 3 * (1 + (together > COUNT_MASK))
                strength *= 1 + (held[anchor] & TITLE_BIT > 0)
                heading = owners[term]
                if latest[heading] >= found_bounds[row]:
                    data[latest[heading]] = max(data[latest[heading]], strength)
                elif size - found_bounds[row] < MOST_COVERED:
                    latest[heading], headings[size], data[size] = size, heading, strength
                    size += 1
        found_bounds[row + 1] = size
        for entry in range(indptr[row], indptr[row + 1]):
            held[indices[entry]] = 0
    return data[:size], headings[:size], found_bounds


@kernel
def _measure(
    pair_bounds: Array, headings: Array, indptr: Array, indices: Array, places: Array,
    heading_bounds: Array, bounds: Array, stems: Array, rarity: Array, measures: Array,
) -> None:  # fmt: skip
    held = np.zeros(len(rarity), np.uint32)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            held[indices[entry]] = places[entry]
        for pair in range(pair_bounds[row], pair_bounds[row + 1]):
            first_term, sentences = heading_bounds[headings[pair]], 0
            for term in range(first_term, heading_bounds[headings[pair] + 1]):
                whole = in_text = in_title = rarest = 0.0
                together, anchor = -1, 0
                for at in range(bounds[term], bounds[term + 1]):
                    where, weight = held[stems[at]], rarity[stems[at]]
                    whole += weight
                    together &= where
                    if where:
                        in_text += weight
                        in_title += weight * (where & TITLE_BIT > 0)
                        if weight > rarest:
                            rarest, anchor = weight, where
                if not in_text:
                    continue
                beside = 0.0
                for at in range(bounds[term], bounds[term + 1]):
                    beside += rarity[stems[at]] * (held[stems[at]] & anchor > COUNT_MASK)
                sentences |= together >> 8
                if in_text / whole > measures[pair, 0]:
                    measures[pair, 0] = in_text / whole
                    measures[pair, 6] = min(np.log1p(anchor & COUNT_MASK) / 3, 1)
                measures[pair, 1] = max(measures[pair, 1], in_title / whole)
                measures[pair, 2] = max(measures[pair, 2], beside / whole)
                if term == first_term:
                    measures[pair, 3] = in_text / whole
                measures[pair, 5] = max(measures[pair, 5], min(beside * beside / whole / 30, 1))
            count = 0
            while sentences:
                sentences &= sentences - 1
                count += 1
            measures[pair, 4] = count / (count + 2)
        for entry in range(indptr[row], indptr[row + 1]):
            held[indices[entry]] = 0
