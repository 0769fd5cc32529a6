"""The built-in model as a method of another model, which stores it whole."""

from functools import cached_property, partial

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, from_entries, lookup, row_numbers, under
from metaindex.methods.base import Rule
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.model.built_in import METHOD
from metaindex.model.file import from_arrays
from metaindex.model.indexer import Indexer
from metaindex.text.batch import Batch

# Where a training run keeps the method's arrays.
GROUP = f"{METHOD}/model"
# Few enough that a task's two views of them, its own and the built-in model's, stay small.
CITATIONS_PER_TASK = 5_000


class Lender:
    """The stored copy. `ours` has, for each of its headings, the holder's number or -1."""

    def __init__(self, arrays: Arrays) -> None:
        self.indexer, self.ours = Indexer(from_arrays(under("model", arrays))), arrays["ours"]

    def scored(self, batch: Batch) -> Batch:
        """The same citations as it reads and scores them."""
        if METHOD not in batch.notes:
            batch.notes[METHOD] = self.indexer.scored(batch.citations)
        return batch.notes[METHOD]

    def theirs(self, width: int) -> Array:
        """The other way round from `ours`."""
        numbers, shared = np.full(width, -1), np.flatnonzero(self.ours >= 0)
        numbers[self.ours[shared]] = shared
        return numbers

    @cached_property
    def cutoffs(self) -> Array:
        return self.indexer.ranking.cutoffs(BALANCED)[self.theirs(self.ours.max() + 1)]


class BuiltIn(Rule):
    name = METHOD
    _lender: Lender | None = None

    def lender(self, model: Arrays) -> Lender:
        self._lender = self._lender or Lender(model)
        return self._lender

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        return corpus.store.results(GROUP)[0]

    def tasks(self, plan: Plan) -> list[Task]:
        pieces = plan.slices(CITATIONS_PER_TASK)
        return [Task(self.group(0), partial(self._try_slice, p, plan.headings), 4) for p in pieces]

    def decide(self, model: Arrays, corpus: Corpus, rows: Array, headings: Array) -> Arrays:
        """It would be trusted too far if it were judged on citations that it learned from."""
        is_seen = lookup(self.lender(model).indexer.trained_on, corpus.batch.pmid_keys()) >= 0
        return super().decide(model, corpus, rows[~is_seen[rows]], headings)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        lender = self.lender(model)
        return moved(
            lender.indexer.ranking.chances(lender.scored(batch)), lender.ours, batch.shape[1]
        )

    def cutoffs(self, model: Arrays, headings: Array) -> Array:
        return self.lender(model).cutoffs[headings]

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        score = batch.scores[self.name][0, heading]
        return [f"The built-in model gives it {score:.2f}"] if score else []


def moved(matrix: Matrix, numbers: Array, width: int) -> Matrix:
    """Renumbers the headings, dropping those at -1. A heading may have a run of columns."""
    run = matrix.shape[1] // len(numbers)
    headings, within = np.divmod(matrix.indices, run)
    kept = numbers[headings] >= 0
    rows, columns = row_numbers(matrix.indptr), numbers[headings] * run + within
    return from_entries(
        matrix.data[kept], rows[kept], columns[kept], (matrix.shape[0], width * run)
    )
