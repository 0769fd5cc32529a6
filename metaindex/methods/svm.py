"""A linear SVM for each heading, trained on its positives and on its hard negatives: the
citations where it is a candidate but was not assigned."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    keep_columns,
    kernel,
    lookup,
    pack,
    pattern,
    row_numbers,
    sigmoid,
    unpack,
    with_data,
)
from metaindex.methods.base import SharedFoldsMethod, in_corpus_rows
from metaindex.methods.candidates import STRIPPED, WHOLE
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.methods.svm_solver import LANES, train_headings
from metaindex.text.batch import Batch
from metaindex.text.naming import feature_names, strongest

BLOCKS = "svm/blocks"
# Scores are sigmoid(2 * margin + SHIFT). The margin of best F is below zero, as the loss favours
# the larger class, and the shift brings it to a half.
SHIFT = 0.7


@dataclass
class Svm(SharedFoldsMethod):
    penalty: float = 0.5
    passes: int = 4
    # Smaller weights are dropped from the model.
    least_weight: float = 0.04

    name = "svm"
    inputs = ("candidates",)

    def __post_init__(self) -> None:
        if self.penalty <= 0 or self.passes < 1:
            raise ValueError("penalty and passes must be above 0")

    def tasks(self, plan: Plan) -> list[Task]:
        costs = self.cost(plan.citations, plan.positives[plan.headings])
        blocks = plan.heading_blocks(costs, at_least=plan.partitions)
        return [Task(BLOCKS, partial(self._train, block), cost, wave=1) for block, cost in blocks]

    def cost(self, citations: int, positives: Array) -> Array:
        return 1.6e-6 * np.minimum(20 + 12 * positives, citations)

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        weights, learned = [], []
        for block in corpus.store.results(BLOCKS):
            wanted = np.flatnonzero(np.isin(block["learned"], headings))
            weights.append(unpack("weights", block)[wanted])
            learned.append(block["learned"][wanted])
        stacked = sparse.vstack(weights, format="csr")
        return pack("weights", stacked) | {"learned": np.concatenate(learned)}

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        pairs = keep_columns(batch.scores["candidates"], headings)
        by_heading = with_data(pairs, np.arange(pairs.nnz, dtype=np.int32)).tocsc()
        vectors, weights = batch.vectors, unpack("weights", model)
        margins = np.zeros(pairs.nnz, np.float32)
        _score_pairs(
            vectors.indptr, vectors.indices, vectors.data,
            weights.indptr, weights.indices, weights.data, weights.shape[1], model["learned"],
            by_heading.indptr, by_heading.indices, by_heading.data, margins,
        )  # fmt: skip
        return with_data(pairs, _as_scores(margins))

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        weights = unpack("weights", model)[np.flatnonzero(model["learned"] == heading)]
        shares = Matrix(weights[:, :-1].multiply(batch.vectors))
        return strongest(feature_names(batch), shares.indices, shares.data)

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        parts = corpus.store.results(WHOLE)
        assigned = [self.assign({}, held_out_scores(corpus, at)) for at in range(len(parts))]
        return in_corpus_rows(assigned, [part["rows"] for part in parts], len(corpus))

    def _train(self, headings: Array, corpus: FoldedCorpus) -> Arrays:
        examples = corpus.store.cached("svm-examples", lambda: _examples(corpus))
        vectors, rows = unpack("vectors", examples), examples["rows"]
        candidates = keep_columns(unpack("pairs", examples), headings)
        # Each entry is twice its place among the candidates, counting from 1, plus 1 if positive.
        numbered = with_data(candidates, 2 * np.arange(1, candidates.nnz + 1))
        positives = pattern(keep_columns(corpus.labels, headings)[rows], np.int64)
        entries = (numbered + positives).tocsc()[:, headings]
        is_positive, places = (entries.data & 1).astype(bool), entries.data >> 1
        own_rows = rows[entries.indices]
        own_lanes = corpus.parts[0][own_rows].astype(np.uint8)
        lanes_off = 1 << own_lanes | np.append(np.uint8(0), candidates.data)[places] * ~is_positive
        is_silent = ~is_positive & corpus.predates(own_rows, headings[row_numbers(entries.indptr)])
        lanes_off[is_silent | (entries.indices >= len(corpus))] = (1 << LANES) - 1
        margins, weights, columns, bounds = train_headings(
            vectors.indptr, vectors.indices, vectors.data, vectors.shape[1], entries.indptr,
            entries.indices, np.where(is_positive, 1, -1).astype(np.float32), lanes_off, own_lanes,
            headings.astype(np.int64) + corpus.seed, float(self.penalty), self.passes,
            float(self.least_weight),
        )  # fmt: skip
        stored = csr(weights, columns, bounds, vectors.shape[1] + 1)
        stored.sort_indices()
        in_order = np.empty(candidates.nnz + 1, np.float16)
        in_order[places] = margins
        return {
            **pack("weights", stored),
            "learned": headings,
            "margins": in_order[1:],
            "part_bounds": candidates.indptr[examples["part_bounds"]],
        }


def example_parts(corpus: FoldedCorpus) -> list[Arrays]:
    return corpus.store.results(WHOLE) + corpus.store.results(STRIPPED)


def held_out_scores(corpus: FoldedCorpus, part: int) -> Matrix:
    """The scores of one of `example_parts`, from the SVMs that were trained without its fold."""
    pairs = unpack("pairs", example_parts(corpus)[part])
    margins = np.full(pairs.nnz, -np.inf, np.float32)
    for block in corpus.store.results(BLOCKS):
        in_block = lookup(block["learned"], np.arange(pairs.shape[1])) >= 0
        start, stop = block["part_bounds"][part : part + 2]
        margins[in_block[pairs.indices]] = block["margins"][start:stop]
    return with_data(pairs, _as_scores(margins))


def _as_scores(margins: Array) -> Array:
    return sigmoid(2 * margins + np.float32(SHIFT))


def _examples(corpus: FoldedCorpus) -> Arrays:
    parts = example_parts(corpus)
    pairs = [with_data(unpack("pairs", part), part["owed_to"]) for part in parts]
    return {
        **pack("vectors", sparse.vstack([unpack("vectors", p) for p in parts], format="csr")),
        **pack("pairs", sparse.vstack(pairs, format="csr")),
        "rows": np.concatenate([part["rows"] for part in parts]),
        "part_bounds": np.cumsum([0, *(len(part["rows"]) for part in parts)]),
    }


@kernel
def _score_pairs(
    indptr: Array, indices: Array, data: Array, bounds: Array, columns: Array, weights: Array,
    width: int, learned: Array, pair_bounds: Array, rows: Array, places: Array, margins: Array,
) -> None:  # fmt: skip
    dense = np.zeros(width, np.float32)
    for model in range(len(learned)):
        first, last = pair_bounds[learned[model]], pair_bounds[learned[model] + 1]
        start, stop = np.int64(bounds[model]), np.int64(bounds[model + 1])
        if first == last or start == stop:
            continue
        # For a citation or two, finding their few weights is quicker than laying out all of them.
        if (last - first) * 2_000 < stop - start:
            laid_out = _entries_of(columns, start, stop, indptr, indices, rows[first:last])
        else:
            laid_out = np.arange(start, stop)
        for entry in laid_out:
            dense[np.uint32(columns[entry])] = weights[entry]
        for pair in range(first, last):
            margin = dense[width - 1]
            for entry in range(np.uint64(indptr[rows[pair]]), np.uint64(indptr[rows[pair] + 1])):
                margin += dense[np.uint32(indices[entry])] * data[entry]
            margins[places[pair]] = margin
        for entry in laid_out:
            dense[np.uint32(columns[entry])] = 0


@kernel
def _entries_of(
    columns: Array, start: int, stop: int, indptr: Array, indices: Array, rows: Array
) -> Array:
    """Entries from `start` to `stop` that include the bias and the features of these rows."""
    found = [stop - 1]
    for row in rows:
        for feature in indices[indptr[row] : indptr[row + 1]]:
            low, high = start, stop - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if columns[middle] < feature else (low, middle)
            found.append(low)
    return np.array(found, np.int64)
