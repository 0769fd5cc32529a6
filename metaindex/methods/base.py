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
    nest,
    row_numbers,
    under,
)
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.plan import Plan, Task, slice_of
from metaindex.text.batch import Batch

ROWS_AT_ONCE = 50_000
# A score below this, and below its cut-off, is no evidence.
LEAST_EVIDENCE = 0.02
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
    # True where its scores are probabilities, and its model has each operating point's cut-offs.
    has_points: bool = False
    # True where selection may also test it on a whole group of headings at once.
    is_pooled: bool = False
    # Set where the ranker takes its scores as evidence, so that cross-validation keeps them.
    is_evidence: bool = False

    @abstractmethod
    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        """Learns a block of headings, given as ascending numbers, each with a positive here."""

    @abstractmethod
    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        """Scores from 0 to 1, in a matrix of `batch.shape`. Only `headings` are read from it."""

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        """Lines of evidence for a batch of one citation, which has just been scored."""
        return []

    def scope(self, vocabulary: Vocabulary, headings: Array) -> Array:
        """Those of the headings that it is to be tried on."""
        return headings

    def covers(self, model: Arrays, batch: Batch) -> Array:
        """A mask of the citations that it has an opinion of."""
        return np.ones(len(batch), bool)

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

    def held_out_evidence(self, corpus: FoldedCorpus, headings: Array) -> tuple[Matrix, Array]:
        """Each citation's scores while it was held out, and whether it was covered."""
        parts = [under("evidence", part) for part in corpus.store.results(self.group(0))]
        scores, rows, columns, covered = (
            np.concatenate([part[name] for part in parts])
            for name in ("scores", *DECISIONS, "covered")
        )
        is_covered = np.zeros(len(corpus), bool)
        is_covered[covered] = True
        return keep_columns(
            from_entries(scores, rows, columns, corpus.labels.shape), headings
        ), is_covered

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
            batch = corpus.batch.take(chunk)
            batch.assigned = dict.fromkeys(self.inputs, Matrix(batch.shape, dtype=np.float32))
            scores = keep_columns(Matrix(self.score(model, batch, headings)), headings)
            parts.append(decisions(self.assign(model, scores), chunk))
            if self.is_evidence:
                kept, covered = strong_enough(scores, self.cutoff), chunk[self.covers(model, batch)]
                own = {"scores": kept.data.astype(np.float32), "covered": covered}
                parts[-1] |= nest("evidence", decisions(kept, chunk) | own)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Rule(Method):
    """A method that learns nothing, so that every fold's answer is the same."""

    by_heading = False

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        return {}

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        return {}

    def tasks(self, plan: Plan) -> list[Task]:
        pieces = plan.slices(ROWS_AT_ONCE) if self.is_evidence else []
        return [Task(self.group(0), partial(self._try_slice, p, plan.headings)) for p in pieces]

    def _try_slice(self, piece: tuple[int, int], headings: Array, corpus: FoldedCorpus) -> Arrays:
        rows = slice_of(np.arange(len(corpus)), piece)
        return self.decide(self.refit(corpus, headings), corpus, rows, headings)

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        if self.is_evidence and not self.inputs:
            return super().held_out(corpus, repeat, headings, earlier)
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


def strong_enough(scores: Matrix, cutoff: float) -> Matrix:
    return keep_entries(scores, scores.data >= min(LEAST_EVIDENCE, cutoff))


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
