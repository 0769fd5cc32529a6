"""What counting alone can learn from indexed citations."""

from collections.abc import Iterator

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    chunks,
    keep_entries,
    kernel,
    nest,
    pack,
    pattern,
    row_numbers,
    under,
    unpack,
    with_data,
)
from metaindex.mesh.tree import Tree
from metaindex.methods.base import ROWS_AT_ONCE
from metaindex.methods.corpus import Corpus
from metaindex.methods.kernels.heaps import empty_heaps, heaps_matrix, replace_lowest
from metaindex.methods.ranker import fit, wording
from metaindex.methods.ranker.eras import count_eras, may_be_too_early
from metaindex.methods.ranker.pairs import values_at
from metaindex.text import mentions
from metaindex.text.analyzer import YEAR

HEADINGS_PER_FEATURE = 24
COMPANIONS = 48
# Pretended extra citations without the heading, so that a coincidence is not a certainty.
SMOOTHING = 3.0
LEAST_EXCESS = 0.01

# How strongly a citation mentions a heading.
UNMATCHED, INDIRECT, ONCE, REPEATED, IN_TITLE = range(5)


def mention_strengths(found: Matrix) -> Matrix:
    fields = mentions.fields(found).astype(np.int32)
    in_abstract = fields[:, mentions.IN_ABSTRACT]
    repeated = (in_abstract > 1) | (in_abstract > 0) & (fields[:, mentions.ABBREVIATED] > 0)
    cases = [fields[:, mentions.IN_TITLE] > 0, repeated, in_abstract > 0]
    return with_data(found, np.select(cases, [IN_TITLE, REPEATED, ONCE], INDIRECT))


def occurrences(by_feature: Matrix, corpus: Corpus) -> Arrays:
    """What all folds share: the citations that have each feature and each heading, and the tree."""
    lists = {"features": by_feature, "headings": Matrix(corpus.labels.T)}
    arrays = {f"{n}.{p}": getattr(m, p) for n, m in lists.items() for p in ("indptr", "indices")}
    tree, space = Tree(corpus.vocabulary), fit.stem_space(corpus.batch, corpus.seed)
    topics = [fit.topics_of(piece.batch, space) for piece in _pieces(corpus)]
    arrays |= pack("parents", pattern(tree.parents)) | pack("lineage", pattern(tree.lineage))
    arrays |= {"categories": tree.categories, "topics": np.concatenate(topics)}
    return arrays | nest("space", space)


def count_statistics(corpus: Corpus, where: Arrays, is_counted: Array) -> Arrays:
    """From the citations that `is_counted` marks. `where` is the corpus's `occurrences`."""
    rows = np.flatnonzero(is_counted)
    counted = corpus.take(rows)
    eras = count_eras(counted.batch.facts[:, YEAR], counted.labels, corpus.vocabulary)
    matched, right = np.zeros((2, corpus.labels.shape[1], 5))
    for piece in _pieces(counted):
        strengths, is_right = _telling_mentions(piece, eras)
        cells = strengths.indices * 5 + strengths.data
        matched += np.bincount(cells, None, matched.size).reshape(-1, 5)
        right += np.bincount(cells, is_right, matched.size).reshape(-1, 5)
    precision, of_relatives = _match_precision(matched, right, unpack("parents", where))
    tally = wording.new_tally()
    for piece in _pieces(counted):
        strengths, is_right = _telling_mentions(piece, eras)
        foreseen = with_data(strengths, precision[strengths.indices, strengths.data])
        wording.tally_clues(tally, piece.batch, foreseen, is_right, where["categories"])
    sums = pattern(counted.labels).T @ where["topics"][rows]
    profiles = fit.profiles_from(sums, counted.positives, unpack("lineage", where))
    base_rates = counted.positives.astype(np.float32) / max(len(counted), 1)

    def links(causes: str, count: int, least: int) -> Matrix:
        bounds, labels = where[f"{causes}.indptr"], corpus.labels
        excess, headings = empty_heaps(len(bounds) - 1, count)
        _strongest_links(
            bounds, where[f"{causes}.indices"], is_counted, labels.indptr, labels.indices,
            base_rates, least, causes == "headings", excess, headings,
        )  # fmt: skip
        return heaps_matrix(excess, headings, labels.shape[1])

    return {
        "matched": matched.astype(np.float32),
        "precision": precision,
        "of_headings": _heading_measures(
            counted, matched.sum(axis=1), right.sum(axis=1), of_relatives
        ),
        **pack("associations", links("features", HEADINGS_PER_FEATURE, 2)),
        **pack("companions", links("headings", COMPANIONS, 1)),
        **nest("eras", eras),
        **nest("profiles", profiles),
        **nest("space", under("space", where)),
        "categories": where["categories"],
        "shifts": wording.shifts_from(tally),
    }


def _pieces(corpus: Corpus) -> Iterator[Corpus]:
    return map(corpus.take, chunks(np.arange(len(corpus)), ROWS_AT_ONCE))


def _telling_mentions(corpus: Corpus, eras: Arrays) -> tuple[Matrix, Array]:
    """Each mention's strength, and whether it was right. One older than its heading is left out."""
    strengths = mention_strengths(corpus.batch.mentions)
    is_right, rows = values_at(strengths, corpus.labels), row_numbers(strengths.indptr)
    tells = ~may_be_too_early(corpus.batch.facts[rows, YEAR], strengths.indices, eras)
    return keep_entries(strengths, tells), is_right[tells]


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


def _match_precision(matched: Array, right: Array, parents: Matrix) -> tuple[Array, Array]:
    """For each heading and strength of mention, how often it proved right.

    With few cases it leans on the heading's other mentions, then on its siblings' in the tree,
    then on all rare headings. Also gives how the siblings' mentions compare with the usual.
    """
    is_rare = matched.sum(axis=1) <= 20
    usual = (right[is_rare].sum(axis=0) + 0.5) / (matched[is_rare].sum(axis=0) + 1)
    observed, foreseen = right.sum(axis=1), matched @ usual
    share = 1 / (1 + foreseen / 3)
    family = [
        parents @ (parents.T @ (share * own)) - share * own * parents.sum(axis=1)
        for own in (observed, foreseen)
    ]
    of_relatives = (np.maximum(family[0], 0) + 2) / (family[1] + 2)
    tendency = (observed + 1.5 * of_relatives) / (foreseen + 1.5)
    expected = np.minimum(usual * tendency[:, None], 0.95)
    precision = (right + SMOOTHING * expected) / (matched + SMOOTHING)
    return precision.astype(np.float32), of_relatives


@kernel
def _strongest_links(
    bounds: Array, citations: Array, is_counted: Array, label_bounds: Array, labels: Array,
    base_rates: Array, least: int, square: bool, heaps: Array, heap_headings: Array,
) -> None:  # fmt: skip
    """For each cause, the headings whose chance it raises most, and by how much."""
    together, touched = (
        np.zeros(len(base_rates), np.int32),
        np.empty(len(base_rates) + 1, np.uint32),
    )
    for cause in range(len(bounds) - 1):
        count = cases = 0
        for entry in range(np.uint64(bounds[cause]), np.uint64(bounds[cause + 1])):
            row = np.uint32(citations[entry])
            if is_counted[row]:
                cases += 1
                for label in range(np.uint64(label_bounds[row]), np.uint64(label_bounds[row + 1])):
                    heading = np.uint32(labels[label])
                    touched[np.uint64(count)] = heading
                    count += together[heading] == 0
                    together[heading] += 1
        size = np.float32(cases)
        for at in range(count - 1, -1, -1):
            heading = touched[at]
            if together[heading] >= least and not (square and heading == cause):
                surplus = np.float32(together[heading]) - size * base_rates[heading]
                excess = surplus / (size + np.float32(SMOOTHING))
                if excess > max(heaps[cause, 0], np.float32(LEAST_EXCESS)):
                    replace_lowest(heaps[cause], heap_headings[cause], excess, np.int32(heading))
            together[heading] = 0
