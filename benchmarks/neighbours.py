"""Measures what pruning the neighbour search costs, against an exact search.

python benchmarks/neighbours.py [SPLICED_CITATIONS ...]

The real training citations come first. Each size given adds a row for a spliced corpus, whose
recall shows the effect of size; its F would mean nothing, and is left out.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import TRAIN, print_header, print_row, split_corpus
from large_corpus import write_corpus

from metaindex.arrays import Matrix, chunks, keep_entries, pattern, ranks_in_row
from metaindex.methods.corpus import Corpus
from metaindex.methods.neighbours import NeighbourIndex, Neighbours
from metaindex.methods.pruning import strongest_features
from metaindex.methods.ranker.candidates import Candidates
from metaindex.methods.ranker.evidence import NEIGHBOURS

QUERIES, VOTED = 2_000, 12


def exact(queries: Matrix, by_feature: Matrix) -> Neighbours:
    found = []
    for rows in chunks(np.arange(queries.shape[0]), 100):
        products = (queries[rows] @ by_feature).toarray()
        best = np.argpartition(-products, NEIGHBOURS)[:, :NEIGHBOURS]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(products, best, 1)), 1)
        found.append((best, np.take_along_axis(products, best, 1)))
    return Neighbours(*map(np.concatenate, zip(*found, strict=True)))


def recall(found: Neighbours, truth: Neighbours, count: int) -> float:
    return (truth.rows[:, :count, None] == found.rows[:, None, :count]).any(axis=2).mean()


def vote_f(neighbours: Neighbours, training: Corpus, testing: Corpus) -> float:
    """Micro-F of the headings that the neighbours vote highest."""
    votes = neighbours.matrix(neighbours.similarities**3, len(training)) @ pattern(training.labels)
    assigned = pattern(keep_entries(votes, ranks_in_row(votes) < VOTED))
    return 2 * assigned.multiply(testing.labels).sum() / (assigned.nnz + testing.labels.nnz)


def compare(citations: int, files: list[Path], is_real: bool) -> None:
    training, testing = split_corpus(citations - QUERIES, QUERIES, files)
    vectors, queries = training.batch.vectors, testing.batch.vectors
    index = NeighbourIndex.build(strongest_features(vectors, Candidates.features), training.batch)
    by_feature = Matrix(vectors.T)
    found, truth = index.search(queries, NEIGHBOURS, testing.batch), exact(queries, by_feature)
    scores = [f"{vote_f(own, training, testing):.3f}" for own in (found, truth)]
    print_row(
        [
            f"{citations:,} {'real' if is_real else 'spliced'}",
            recall(found, truth, 10), recall(found, truth, NEIGHBOURS),
            float(found.similarities.sum() / truth.similarities.sum()),
            " and ".join(scores) if is_real else "",
        ]
    )  # fmt: skip


def main() -> None:
    print_header(
        "Citations", "Recall of 10", f"Recall of {NEIGHBOURS}", "Share of similarity",
        "F of the vote, pruned and exact",
    )  # fmt: skip
    compare(50_000, [TRAIN], is_real=True)
    for citations in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            compare(citations, write_corpus(Path(folder), citations), is_real=False)


if __name__ == "__main__":
    main()
