"""The training citations, as a task on an executor sees them."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays, Matrix
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.analyzer import YEAR
from metaindex.text.batch import Batch


class Store(Protocol):
    """What a training run has put on this executor."""

    @property
    def citations(self) -> pa.Table:
        """The training citations, oldest first."""

    def results(self, group: str) -> list[Arrays]:
        """What a group of earlier tasks returned, in the order that they were planned."""

    def cached(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        """Builds arrays once for all of the executor's workers."""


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
    """The whole training corpus. `parts[repeat, row]` is the part that holds a citation out."""

    def __init__(
        self, batch: Batch, labels: Matrix, seed: int, parts: Array, folds: int, store: Store
    ) -> None:
        super().__init__(batch, labels, seed)
        self.parts, self.folds, self.store = parts, folds, store

    def held_out_by(self, fold: int) -> Array:
        """A mask of the citations that a fold is tested on. Folds number on through repeats."""
        return self.parts[fold // self.folds] == fold % self.folds
