"""The protocol that every indexing method follows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    from_entries,
    keep_columns,
    keep_entries,
    pattern,
    row_numbers,
)
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.text.batch import Batch

ROWS_AT_ONCE = 50_000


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

    def tasks(self, plan: Plan) -> list[Task]:
        """The cross-validation work: by default, one task for each block of headings and fold."""
        blocks = plan.heading_blocks(self.cost(plan.citations, plan.positives[plan.headings]))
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
        wanted = np.zeros(corpus.labels.shape[1], bool)
        wanted[headings] = True
        found = [
            {name: array[wanted[result["headings"]]] for name, array in result.items()}
            for result in corpus.store.results(self.group(repeat))
        ]
        return _joined(found, corpus.labels.shape)

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        """The model that is stored. A method may reuse its cross-validation work here."""
        return self.fit(corpus, headings[corpus.positives[headings] > 0])

    def fit_without(self, fold: int, corpus: FoldedCorpus, headings: Array) -> tuple[Arrays, Array]:
        """A model that has not seen a fold's citations, and those citations' rows."""
        held_out = corpus.held_out_by(fold)
        training = corpus.take(np.flatnonzero(~held_out))
        learnable = headings[training.positives[headings] > 0]
        return self.fit(training, learnable), np.flatnonzero(held_out)

    def group(self, repeat: int) -> str:
        return f"{self.name}/held-out/{repeat}"

    def _try(self, fold: int, headings: Array, corpus: FoldedCorpus) -> Arrays:
        model, rows = self.fit_without(fold, corpus, headings)
        return self.decide(model, corpus, rows, headings)

    def decide(self, model: Arrays, corpus: Corpus, rows: Array, headings: Array) -> Arrays:
        """Assigns headings to held-out rows, in the form that `held_out` reads."""
        parts = []
        for chunk in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
            scores = Matrix(self.score(model, corpus.batch.take(chunk), headings))
            parts.append(decisions(self.assign(model, keep_columns(scores, headings)), chunk))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Rule(Method):
    """A method that learns nothing, so that every fold's answer is the same."""

    by_heading = False

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        return {}

    def tasks(self, plan: Plan) -> list[Task]:
        return []

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        corpus.batch.assigned = dict(earlier)
        model = self.refit(corpus, headings)
        return pattern(self.assign(model, self.score(model, corpus.batch, headings)))


class SharedFoldsMethod(Method):
    """A method that learns from other methods' held-out results. Its own tasks fit every fold and
    the final model together, so it defines `tasks`, `held_out` and `refit`."""

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        raise TypeError(f"{self.name} can only be fitted by a cross-validated training run")


def in_corpus_rows(parts: Sequence[Matrix], rows: Sequence[Array], size: int) -> Matrix:
    """Joins matrices, each about some rows of the corpus, into one of ones."""
    found = [decisions(part, own_rows) for part, own_rows in zip(parts, rows, strict=True)]
    return _joined(found, (size, parts[0].shape[1]))


def _joined(found: Sequence[Arrays], shape: tuple[int, int]) -> Matrix:
    rows, headings = (
        np.concatenate([np.empty(0, np.int32), *(part[name] for part in found)])
        for name in ("rows", "headings")
    )
    return from_entries(np.ones(len(rows), np.float32), rows, headings, shape)


def decisions(assigned: Matrix, rows: Array) -> Arrays:
    return {
        "rows": rows[row_numbers(assigned.indptr)].astype(np.int32),
        "headings": assigned.indices.astype(np.int32),
    }
