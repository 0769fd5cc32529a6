"""A linear SVM for each heading, trained on its positives and on its hard negatives: the
citations where it is a candidate but was not assigned."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    first_at_least,
    keep_columns,
    keep_entries,
    kernel,
    pack,
    pattern,
    row_numbers,
    sigmoid,
    under,
    unpack,
    unpack_rows,
    with_data,
)
from metaindex.methods.base import SharedFoldsMethod
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.methods.pruning import pruned_weights
from metaindex.methods.ranker.candidates import ALTERED, WHOLE
from metaindex.methods.ranker.svm_solver import LANES, train_headings
from metaindex.text.bags import MOST_FEATURES
from metaindex.text.batch import Batch
from metaindex.text.naming import feature_names, strongest

BLOCKS = "svm/blocks"
# Scores are sigmoid(2 * margin + SHIFT). The margin of best F is below zero, as the loss favours
# the larger class, and the shift brings it to a half.
SHIFT = 0.7
# Flags of an example for a heading. The low byte has the bit of the fold that it is owed to.
OWED_TO, CANDIDATE, POSITIVE = 0xFF, 1 << 8, 1 << 9
ALL_LANES = (1 << LANES) - 1
# A word is shown as evidence only if it has this share of the heading's greatest weight.
TELLING = 0.3


class Examples(NamedTuple):
    """What a block of headings learns from. Each array has a value for each entry of `flags`."""

    # A row for each heading, and a column for each citation of `example_parts`, end to end.
    flags: Matrix
    headings: Array
    # The citation's row in the corpus, and the fold that holds it out.
    rows: Array
    folds: Array
    # False for an altered copy of a citation, which is scored but never learned from.
    is_whole: Array

    def have(self, flag: int) -> Array:
        return self.flags.data & flag > 0


@dataclass
class Svm(SharedFoldsMethod):
    penalty: float = 0.5
    passes: int = 4
    # Smaller weights are dropped, before the ranker learns from the rest.
    least_weight: float = 0.1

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

    def fitting_costs(self, plan: Plan) -> Array:
        """Refitting only copies weights, so a block is cut by about how many it will hold."""
        weights = np.minimum(40 * plan.positives[plan.headings] ** 0.78, MOST_FEATURES)
        return 2e-7 * weights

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
        weights = Matrix(weights[:, :-1])
        telling = keep_entries(weights, weights.data >= TELLING * weights.data.max(initial=0))
        shares = Matrix(telling.multiply(batch.vectors))
        return strongest(feature_names(batch), shares.indices, shares.data)

    def group(self, repeat: int) -> str:
        return BLOCKS

    def _least_weight(self, citations: int) -> float:
        """A small corpus gives smaller weights, and few enough to keep more of them."""
        return self.least_weight * float(np.interp(citations, (5_000, 50_000), (0.4, 1)))

    def _train(self, headings: Array, corpus: FoldedCorpus) -> Arrays:
        stacked = corpus.store.stacked("svm-examples", _example_pieces(corpus))
        examples = _examples_of(headings, stacked, corpus)
        vectors, width = under("vectors", stacked), int(stacked["vectors.columns"][0])
        signs = np.where(examples.have(POSITIVE), 1, -1).astype(np.float32)
        margins, weights, columns, bounds = train_headings(
            vectors["indptr"], vectors["indices"], vectors["data"], width,
            examples.flags.indptr, examples.flags.indices, signs, _lanes_off(examples, corpus),
            examples.folds, headings.astype(np.int64) + corpus.seed,
            float(self.penalty), self.passes, self._least_weight(len(corpus)),
        )  # fmt: skip
        stored = csr(weights, columns, bounds, width + 1)
        stored.sort_indices()
        stored = pruned_weights(stored, stored.indices == width, 0)
        # Rounded as they are stored, so that these decisions agree with `held_out_scores`.
        margins = margins.astype(np.float16).astype(np.float32)
        is_candidate = examples.have(CANDIDATE)
        assigned = is_candidate & examples.is_whole & (_as_scores(margins) >= self.cutoff)
        by_citation = keep_entries(with_data(examples.flags, margins), is_candidate).tocsc()
        return {
            **pack("weights", stored),
            "learned": headings,
            "rows": examples.rows[assigned].astype(np.int32),
            "headings": examples.headings[assigned].astype(np.int32),
            "margins": by_citation.data.astype(np.float16),
            "part_bounds": by_citation.indptr[np.append(0, stacked["part_end"])],
        }


def _examples_of(headings: Array, stacked: Arrays, corpus: FoldedCorpus) -> Examples:
    """`stacked` has a row for each part and heading. Each heading's rows are joined into one."""
    part_count, citations = len(stacked["part_end"]), stacked["citations"]
    in_each_part = headings[:, None] + corpus.labels.shape[1] * np.arange(part_count)
    runs = unpack_rows("entries", stacked, in_each_part.ravel())
    flags = csr(runs.data, runs.indices, runs.indptr[::part_count].copy(), len(citations))
    rows, is_whole = citations[flags.indices], flags.indices < len(corpus)
    own_headings = headings[row_numbers(flags.indptr)]
    return Examples(flags, own_headings, rows, corpus.parts[0][rows], is_whole)


def _lanes_off(examples: Examples, corpus: FoldedCorpus) -> Array:
    """For each example, the bits of the folds whose SVM must not learn from it."""
    is_negative = ~examples.have(POSITIVE)
    owed_to = (examples.flags.data & OWED_TO).astype(np.uint8)
    lanes_off = (1 << examples.folds) | (owed_to * is_negative)
    says_nothing = is_negative & corpus.says_nothing(examples.rows, examples.headings)
    lanes_off[says_nothing | ~examples.is_whole] = ALL_LANES
    return lanes_off


def example_parts(corpus: FoldedCorpus) -> Iterator[Arrays]:
    return chain(corpus.store.results(WHOLE), corpus.store.results(ALTERED))


def held_out_scores(corpus: FoldedCorpus, part: int, pairs: Matrix) -> Array:
    """For the pairs of one of `example_parts`, from the SVMs that were trained without its fold."""
    # Each block's margins are in the order of the part's pairs, so a stable sort of the pairs by
    # block lines them up. Headings that no block learned sort last.
    owners, found = np.full(pairs.shape[1], -1).astype(np.uint16), []
    for number, block in enumerate(corpus.store.results(BLOCKS)):
        owners[block["learned"]] = number
        found.append(block["margins"][slice(*block["part_bounds"][part : part + 2])].copy())
    margins, by_block = np.full(pairs.nnz, -np.inf, np.float32), np.concatenate(found)
    margins[np.argsort(owners[pairs.indices], kind="stable")[: len(by_block)]] = by_block
    return _as_scores(margins)


def _as_scores(margins: Array) -> Array:
    return sigmoid(2 * margins + np.float32(SHIFT))


def _example_pieces(corpus: FoldedCorpus) -> Iterator[Arrays]:
    """Each part's `entries` have a row for each heading, so a block reads only its own."""
    end = 0
    for part in example_parts(corpus):
        rows, start = part["citations"], end
        end += len(rows)
        candidates = with_data(unpack("pairs", part), part["owed_to"] | np.uint16(CANDIDATE))
        entries = (candidates + pattern(corpus.labels[rows], np.uint16) * POSITIVE).tocsc()
        yield {
            **pack("entries", csr(entries.data, entries.indices + start, entries.indptr, end)),
            **pack("vectors", unpack("vectors", part)),
            "citations": rows,
            "part_end": np.array([end]),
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
    size = 1
    for row in rows:
        size += indptr[row + 1] - indptr[row]
    found, size = np.full(size, stop - 1, np.int64), 1
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            found[size] = first_at_least(columns, start, stop - 1, indices[entry])
            size += 1
    return found
