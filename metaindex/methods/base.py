"""The protocol that every indexing method follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    chunks,
    from_entries,
    keep_columns,
    keep_entries,
    row_numbers,
)
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.text.batch import Batch

ROWS_AT_ONCE = 50_000
DECISIONS = ("rows", "headings")


class Method(ABC):
    """A method holds only its options. What it learns is the arrays that `fit` returns, which
    are saved and loaded for it. A new method needs `fit` and `score`; the rest has defaults."""

    name: str
    # A heading is assigned when its score is at least this.
    cutoff: float = 0.5
    # Methods that run first. Their results are in `batch.scores` and `batch.assigned`.
    inputs: tuple[str, ...] = ()
    # False for a method that must see all headings at once, which is then fitted in one piece.
    by_heading: bool = True
    # True where its inputs must cover all headings, whichever of them it is asked for.
    reads_all_headings: bool = False

    @abstractmethod
    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        """Learns a block of headings, given as ascending numbers, each with a positive here."""

    @abstractmethod
    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        """Scores from 0 to 1, in a matrix of `batch.shape`. Only `headings` are read from it."""

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        """Lines of evidence for a batch of one citation, which has just been scored."""
        return []

    def cutoffs(self, model: Arrays, headings: Array) -> Array | float:
        return self.cutoff

    def assign(self, model: Arrays, scores: Matrix) -> Matrix:
        return keep_entries(scores, scores.data >= self.cutoffs(model, scores.indices))

    def cost(self, citations: int, positives: Array) -> Array:
        """Rough seconds to fit and score each heading once. Long tasks are started first."""
        return 1e-7 * citations * (positives > 0)

    def fitting_costs(self, plan: Plan) -> Array:
        """`cost` of each of the plan's headings, on the citations that `fit` is given."""
        share = min(plan.window / plan.citations, 1)
        positives = np.ceil(share * plan.positives[plan.headings]).astype(int)
        return self.cost(min(plan.window, plan.citations), positives)

    def tasks(self, plan: Plan) -> list[Task]:
        """The cross-validation work: by default, one task for each block of headings and fold."""
        blocks = plan.heading_blocks(self.fitting_costs(plan))
        if not self.by_heading and blocks:
            blocks = [(plan.headings, sum(cost for _, cost in blocks))]
        return [
            Task(self.group(fold // plan.folds_per_repeat), partial(self._try, fold, block), cost)
            for fold in plan.folds
            for block, cost in blocks
        ]

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        """What each citation was assigned while held out. `earlier` has the same for `inputs`."""
        return joined(corpus.store.results(self.group(repeat)), headings, corpus)

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        """The model that is stored. A method may reuse its cross-validation work here."""
        return self._fit_on(corpus.window(), headings)

    def fit_without(self, fold: int, corpus: FoldedCorpus, headings: Array) -> tuple[Arrays, Array]:
        """A model that has not seen a fold's citations, and those citations' rows."""
        training = corpus.take(corpus.window_start + np.flatnonzero(corpus.trains(fold)))
        return self._fit_on(training, headings), np.flatnonzero(corpus.held_out_by(fold))

    def group(self, repeat: int) -> str:
        return f"{self.name}/held-out/{repeat}"

    def _fit_on(self, training: Corpus, headings: Array) -> Arrays:
        return self.fit(training, headings[training.positives[headings] > 0])

    def _try(self, fold: int, headings: Array, corpus: FoldedCorpus) -> Arrays:
        model, rows = self.fit_without(fold, corpus, headings)
        return self.decide(model, corpus, rows, headings)

    def decide(self, model: Arrays, corpus: Corpus, rows: Array, headings: Array) -> Arrays:
        """Assigns headings to held-out rows, in the form that `held_out` reads."""
        parts = []
        for chunk in chunks(rows, ROWS_AT_ONCE):
            scores = Matrix(self.score(model, corpus.batch.take(chunk), headings))
            parts.append(decisions(self.assign(model, keep_columns(scores, headings)), chunk))
        return together(parts)


class Rule(Method):
    """A method that learns nothing, so that every fold's answer is the same."""

    by_heading = False

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        return {}

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        return {}

    def tasks(self, plan: Plan) -> list[Task]:
        return []

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        model = self.refit(corpus, headings)

        def decide(rows: Array) -> Arrays:
            batch = corpus.batch.take(rows)
            batch.assigned = {name: earlier[name][rows[0] : rows[-1] + 1] for name in self.inputs}
            return decisions(self.assign(model, self.score(model, batch, headings)), rows)

        return joined(map(decide, chunks(np.arange(len(corpus)), ROWS_AT_ONCE)), headings, corpus)


class SharedFoldsMethod(Method):
    """A method that learns from other methods' held-out results. Its own tasks fit every fold and
    the final model together, so it defines `tasks` and `refit`."""

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        raise TypeError(f"{self.name} can only be fitted by a cross-validated training run")


def in_pieces(view: Callable[[Batch], Matrix], batch: Batch) -> Matrix:
    """`view(batch)`, with the working memory of one piece of the batch."""
    runs = chunks(np.arange(len(batch)), ROWS_AT_ONCE)
    return sparse.vstack([view(batch.take(rows)) for rows in runs], format="csr")


def decisions(assigned: Matrix, rows: Array) -> Arrays:
    return {
        "rows": rows[row_numbers(assigned.indptr)].astype(np.int32),
        "headings": assigned.indices.astype(np.int32),
    }


def together(parts: Iterable[Arrays]) -> Arrays:
    found = [{name: np.empty(0, np.int32) for name in DECISIONS}, *parts]
    return {name: np.concatenate([part[name] for part in found]) for name in DECISIONS}


def joined(parts: Iterable[Arrays], headings: Array, corpus: Corpus) -> Matrix:
    """A one for each of the parts' `decisions` that is about `headings`."""
    wanted = np.zeros(corpus.labels.shape[1], bool)
    wanted[headings] = True

    def kept(part: Arrays) -> Arrays:
        places = np.flatnonzero(wanted[part["headings"]])
        return {name: part[name][places] for name in DECISIONS}

    rows, columns = together(map(kept, parts)).values()
    return from_entries(np.ones(len(rows), np.float32), rows, columns, corpus.labels.shape)
