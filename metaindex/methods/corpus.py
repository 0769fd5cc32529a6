"""The training citations, as a task on an executor sees them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays, Matrix
from metaindex.mesh.complete import Labels
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.analyzer import YEAR
from metaindex.text.batch import Batch


class Store(Protocol):
    """What a training run has put on this executor."""

    @property
    def citations(self) -> pa.Table:
        """The training citations, oldest first."""

    def results(self, group: str) -> Sequence[Arrays]:
        """What a group of earlier tasks returned, in the order that they were planned.

        Each is mapped into memory only while something refers to it.
        """

    def cached(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        """Builds arrays once for all of the executor's workers."""

    def stacked(self, name: str, pieces: Iterable[Arrays]) -> Arrays:
        """As `cached`, for read-only arrays of corpus size: each is its pieces end to end."""


class Corpus:
    """Citations with their indexing. `labels` is a boolean citations-by-headings matrix."""

    def __init__(self, batch: Batch, labels: Matrix, seed: int = 0) -> None:
        self.batch, self.labels, self.seed = batch, labels, seed

    def __len__(self) -> int:
        return len(self.batch)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.batch.vocabulary

    @cached_property
    def positives(self) -> Array:
        """The number of citations that have each heading."""
        return np.bincount(self.labels.indices, minlength=self.labels.shape[1])

    def take(self, rows: Array) -> "Corpus":
        return Corpus(self.batch.take(rows), self.labels[rows], self.seed)

    def predates(self, rows: Array, headings: Array | int) -> Array:
        """Whether each citation is older than its heading. If so, its lack of it says nothing."""
        return self.vocabulary.predates(self.batch.facts[rows, YEAR], headings)


class FoldedCorpus(Corpus):
    """The whole training corpus, which may not fit in memory: read its features through `take`.

    `parts[repeat, row]` is the part that holds a citation out. The window is the newest citations,
    from `window_start` on, which are few enough to take at once. The first `automatic` citations
    were indexed by machine. They teach only new headings, and are never in the window.
    """

    def __init__(
        self, whole: Corpus, positives: Array, parts: Array, folds: int, window: int, store: Store,
        complete_labels: Mapping[str, Labels], automatic: int = 0,
    ) -> None:  # fmt: skip
        super().__init__(whole.batch, whole.labels, whole.seed)
        self.positives, self.parts, self.folds, self.store = positives, parts, folds, store
        self.complete_labels, self.automatic = complete_labels, automatic
        self.window_start = max(len(whole) - window, automatic)

    def says_nothing(self, rows: Array, headings: Array) -> Array:
        """Whether each citation's lack of its heading is no evidence against it."""
        is_masked = (rows < self.automatic) & ~self.vocabulary.is_new[headings]
        return is_masked | self.predates(rows, headings)

    def held_out_by(self, fold: int) -> Array:
        """A mask of the citations that a fold is tested on. Folds number on through repeats."""
        return self.parts[fold // self.folds] == fold % self.folds

    def window(self) -> Corpus:
        return self.take(np.arange(self.window_start, len(self)))

    def trains(self, fold: int) -> Array:
        """A mask of the window's citations that a fold may learn from."""
        return ~self.held_out_by(fold)[self.window_start :]
