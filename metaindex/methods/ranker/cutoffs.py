"""The ranker at another cut-off, which selection may prefer for a heading."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix
from metaindex.methods.base import Rule
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.ranker.method import assigned_above
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.text.batch import Batch


@dataclass
class StrictRanker(Rule):
    cutoff: float = 0.5

    name = "ranker-strict"
    inputs = (RANKER,)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        return batch.scores[RANKER]

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        return assigned_above(corpus, np.full(corpus.labels.shape[1], self.cutoff), headings)


@dataclass
class LenientRanker(StrictRanker):
    cutoff: float = 0.18

    name = "ranker-lenient"
