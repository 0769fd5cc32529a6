"""What the methods that revise the ranker's probabilities share: how they are cross-validated."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    chunks,
    keep_columns,
    nest,
    pack,
)
from metaindex.methods.base import ROWS_AT_ONCE, SharedFoldsMethod
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.methods.ranker.method import MOST_CITATIONS, assigned_above, fitted_cutoffs
from metaindex.methods.ranker.operating_points import BALANCED


class Revision(SharedFoldsMethod):
    """Learns from the ranker's held-out probabilities. As for the ranker, each half of the
    citations is scored by what was learned from the other half."""

    by_heading = False
    has_points = True

    @abstractmethod
    def train(self, corpus: FoldedCorpus, rows: Array, headings: Array) -> Arrays: ...

    @abstractmethod
    def rescore(self, model: Arrays, corpus: FoldedCorpus, rows: Array, headings: Array) -> Matrix:
        """As `score`, for training citations, from their held-out evidence."""

    def examples(self, corpus: FoldedCorpus, headings: Array) -> Array:
        """A mask of the citations that it can learn from."""
        return np.ones(len(corpus), bool)

    def cutoffs(self, model: Arrays, headings: Array) -> Array:
        return model[f"cutoffs.{BALANCED}"][headings]

    def tasks(self, plan: Plan) -> list[Task]:
        if not len(plan.headings):
            return []
        halves = [partial(self._try_half, half, plan.headings) for half in (0, 1)]
        final = partial(self._train_on, (0, 1), plan.headings)
        tasks = [Task(self.group(0), run, 3.0, wave=4) for run in halves]
        return [Task(f"{self.name}/final", final, 6.0, wave=4), *tasks]

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        cutoffs = (self._cutoffs if len(headings) else fitted_cutoffs)(corpus)[BALANCED]
        return assigned_above(corpus, cutoffs, headings, self.group(0))

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        model = corpus.store.results(f"{self.name}/final")[0]
        return model | nest("cutoffs", self._cutoffs(corpus))

    def _train_on(self, halves: tuple[int, ...], headings: Array, corpus: FoldedCorpus) -> Arrays:
        rows = np.flatnonzero(self.examples(corpus, headings))
        rows = rows[rows >= corpus.window_start][-MOST_CITATIONS:]
        return self.train(corpus, rows[np.isin(_half_of(rows), halves)], headings)

    def _try_half(self, half: int, headings: Array, corpus: FoldedCorpus) -> Arrays:
        model, result = self._train_on((1 - half,), headings, corpus), {"headings": headings}
        unseen = np.flatnonzero(_half_of(np.arange(len(corpus))) == half)
        for at, rows in enumerate(chunks(unseen, ROWS_AT_ONCE)):
            scores = keep_columns(self.rescore(model, corpus, rows, headings), headings)
            result |= pack(str(at), scores) | {f"{at}.rows": rows}
        return result

    def _cutoffs(self, corpus: FoldedCorpus) -> Arrays:
        """Only one that revises all headings can move the cut-offs that they share."""
        revised = corpus.store.results(self.group(0))[0]["headings"]
        if len(revised) < corpus.labels.shape[1]:
            return fitted_cutoffs(corpus)
        return fitted_cutoffs(corpus, self.group(0))


def _half_of(rows: Array) -> Array:
    """Across the ranker's halves. Along them, it would learn to undo one of the ranker's two
    networks, and be tested on the other."""
    return rows // 2 % 2
