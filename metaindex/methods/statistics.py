"""What counting alone can learn from indexed citations."""

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    keep_entries,
    pack,
    pattern,
    row_numbers,
    with_data,
)
from metaindex.mesh.tree import Tree
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.corpus import Corpus
from metaindex.methods.heaps import highest_in_rows
from metaindex.methods.pairs import values_at
from metaindex.text import mentions

HEADINGS_PER_FEATURE = 24
COMPANIONS = 48
# Pretended extra citations without the heading, so that a coincidence is not a certainty.
SMOOTHING = 3.0
FEATURES_AT_ONCE = 20_000

# How strongly a citation mentions a heading.
UNMATCHED, INDIRECT, ONCE, REPEATED, IN_TITLE = range(5)


def mention_strengths(found: Matrix) -> Matrix:
    fields = mentions.fields(found).astype(np.int32)
    in_abstract = fields[:, mentions.IN_ABSTRACT]
    repeated = (in_abstract > 1) | (in_abstract > 0) & (fields[:, mentions.ABBREVIATED] > 0)
    cases = [fields[:, mentions.IN_TITLE] > 0, repeated, in_abstract > 0]
    return with_data(found, np.select(cases, [IN_TITLE, REPEATED, ONCE], INDIRECT))


def count_statistics(corpus: Corpus) -> Arrays:
    labels = pattern(corpus.labels)
    strengths = mention_strengths(corpus.batch.mentions)
    is_right = values_at(strengths, corpus.labels)
    counted = is_right | ~corpus.predates(row_numbers(strengths.indptr), strengths.indices)
    cells, size = strengths.indices * 5 + strengths.data, 5 * labels.shape[1]
    features = Matrix(pattern(corpus.batch.vectors).T)
    matched, right = (
        np.bincount(cells, cases, size).reshape(-1, 5) for cases in (counted, is_right)
    )
    precision, of_relatives = _match_precision(matched, right, corpus.vocabulary)
    return {
        "matched": matched.astype(np.float32),
        "precision": precision,
        "of_headings": _heading_measures(
            corpus, matched.sum(axis=1), right.sum(axis=1), of_relatives
        ),
        **pack("associations", _strongest_links(features, labels, HEADINGS_PER_FEATURE)),
        **pack("companions", _strongest_links(Matrix(labels.T), labels, COMPANIONS, square=True)),
    }


def _heading_measures(corpus: Corpus, matched: Array, right: Array, of_relatives: Array) -> Array:
    """How common each heading is, and how far its mentions and its use go together."""
    columns = [
        np.log1p(corpus.positives) / np.log1p(len(corpus) + 1),
        1 / (1 + corpus.positives),
        (right + 0.7) / (corpus.positives + 1),
        np.sqrt((right + 0.3) / (matched + 1)),
        of_relatives / (1 + of_relatives),
    ]
    return np.column_stack(columns).astype(np.float32)


def _match_precision(matched: Array, right: Array, vocabulary: Vocabulary) -> tuple[Array, Array]:
    """For each heading and strength of mention, how often it proved right.

    With few cases it leans on the heading's other mentions, then on its siblings' in the tree,
    then on all rare headings. Also gives how the siblings' mentions compare with the usual.
    """
    is_rare = matched.sum(axis=1) <= 20
    usual = (right[is_rare].sum(axis=0) + 0.5) / (matched[is_rare].sum(axis=0) + 1)
    observed, foreseen = right.sum(axis=1), matched @ usual
    parents, share = pattern(Tree(vocabulary).parents), 1 / (1 + foreseen / 3)
    family = [
        parents @ (parents.T @ (share * own)) - share * own * parents.sum(axis=1)
        for own in (observed, foreseen)
    ]
    of_relatives = (np.maximum(family[0], 0) + 2) / (family[1] + 2)
    tendency = (observed + 1.5 * of_relatives) / (foreseen + 1.5)
    expected = np.minimum(usual * tendency[:, None], 0.95)
    precision = (right + SMOOTHING * expected) / (matched + SMOOTHING)
    return precision.astype(np.float32), of_relatives


def _strongest_links(causes: Matrix, labels: Matrix, count: int, square: bool = False) -> Matrix:
    """For each row of `causes`, the headings whose chance it raises most, and by how much."""
    base_rates = (labels.sum(axis=0) / max(labels.shape[0], 1)).astype(np.float32)
    blocks = [sparse.csr_array((0, labels.shape[1]), dtype=np.float32)]
    for start in range(0, causes.shape[0], FEATURES_AT_ONCE):
        block = causes[start : start + FEATURES_AT_ONCE]
        together = block @ labels
        together = keep_entries(together, together.data >= (1 if square else 2))
        rows = row_numbers(together.indptr)
        cases = np.diff(block.indptr).astype(np.float32)[rows]
        excess = (together.data - cases * base_rates[together.indices]) / (cases + SMOOTHING)
        if square:
            excess[rows + start == together.indices] = 0
        blocks.append(highest_in_rows(with_data(together, excess * (excess > 0.01)), count))
    return sparse.vstack(blocks, format="csr")
