"""Rocchio: equation 7 of the paper. A citation gets the headings whose centroids are nearest."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, kernel, pack, unpack
from metaindex.methods.base import Method
from metaindex.methods.corpus import Corpus, FoldedCorpus
from metaindex.methods.kernels.heaps import empty_heaps, heaps_matrix, replace_lowest
from metaindex.methods.kernels.linear import score_blocks, word_totals
from metaindex.methods.plan import Plan, Task, slice_of
from metaindex.text.batch import Batch, unit_rows
from metaindex.text.naming import strongest, word_names

CITATIONS_PER_TASK = 100_000


@dataclass
class Rocchio(Method):
    top: int = 20

    name = "rocchio"
    cutoff = 0.0
    by_heading = False

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ValueError("top must be at least 1")

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        centroids = unit_rows(word_totals(corpus, corpus.batch.words, headings))
        return {**pack("centroids", centroids), "learned": headings.astype(np.int32)}

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        """The cosine, for each citation's top headings."""
        cosines, nearest = empty_heaps(len(batch), self.top)
        learned, centroids = model["learned"], unpack("centroids", model)
        blocks = score_blocks(unit_rows(batch.words), centroids, np.arange(len(learned)))
        for block, products in blocks:
            _offer(products, learned[block], cosines, nearest)
        return heaps_matrix(np.minimum(cosines, 1), nearest, batch.shape[1])

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        centroid = unpack("centroids", model)[np.flatnonzero(model["learned"] == heading)]
        idf = batch.featurizer.lexicons["words"].idf[centroid.indices]
        return strongest(word_names(batch), centroid.indices, centroid.data * idf)

    def tasks(self, plan: Plan) -> list[Task]:
        share = 1 / plan.folds_per_repeat
        pieces = plan.slices(CITATIONS_PER_TASK, share)
        cost = 1e-8 * plan.citations * share * len(plan.headings) / len(pieces)
        return [
            Task(
                self.group(fold // plan.folds_per_repeat),
                partial(self._try_slice, fold, piece, plan.headings),
                cost,
            )
            for fold in plan.folds
            for piece in pieces
        ]

    def _try_slice(
        self, fold: int, piece: tuple[int, int], headings: Array, corpus: FoldedCorpus
    ) -> Arrays:
        model, rows = self.fit_without(fold, corpus, headings)
        return self.decide(model, corpus, slice_of(rows, piece), headings)


@kernel
def _offer(products: Array, headings: Array, cosines: Array, nearest: Array) -> None:
    for row in range(len(products)):
        for lane in range(len(headings)):
            if products[row, lane] > cosines[row, 0]:
                replace_lowest(cosines[row], nearest[row], products[row, lane], headings[lane])
