"""Which seeds a heading finds, alone and exploded, and how much else it would find."""

from functools import cached_property

import numpy as np

from metaindex.arrays import Array, Matrix, pattern
from metaindex.mesh.tree import Tree
from metaindex.model.indexer import Indexer

# Added to a heading's count in training, so that none is infinitely distinctive.
PRIOR_COUNT = 0.5
# A heading that finds more than this share of all citations is of no use in a search.
MOST_BACKGROUND = 0.25


def distinctiveness(share: Array, background: Array) -> Array:
    """A share of the seeds, times the doublings by which it passes the share of all citations."""
    return share * np.log2(np.maximum(share / background, 1))


class Coverage:
    """Of the seeds' headings and all those above them. A column is a place in `headings`."""

    def __init__(self, indexer: Indexer, labels: Matrix, majors: Matrix) -> None:
        """Both matrices are seeds by the vocabulary's headings."""
        vocabulary, tree = indexer.vocabulary, Tree(indexer.vocabulary)
        self.headings = np.unique((labels @ tree.lineage).indices)
        self.uis = [vocabulary.uis[heading] for heading in self.headings]
        self.names = [vocabulary.names[heading] for heading in self.headings]
        self.places = [tree.places[heading] for heading in self.headings]
        self.is_check_tag = np.isin(self.headings, vocabulary.check_tags)
        # Each of the vocabulary's headings, by the columns that find it when exploded.
        below = pattern(Matrix(tree.lineage[:, self.headings]))
        self.has_narrower = below.sum(axis=0) > 1
        self.lineage = Matrix(below[self.headings])
        # Seeds by columns.
        self.own, self.major = (m[:, self.headings].toarray() > 0 for m in (labels, majors))
        self.exploded, self.exploded_major = ((m @ below).toarray() > 0 for m in (labels, majors))
        uses, citations = np.zeros(len(vocabulary)), indexer.manifest["citations"]
        uses[indexer.headings] = np.asarray(indexer.mapping["positives"])
        self.background = (uses[self.headings] + PRIOR_COUNT) / (citations + 1)
        # As if the narrower headings were given independently of one another.
        expected = (uses @ below + PRIOR_COUNT) / (citations + 1)
        self.exploded_background = np.maximum(-np.expm1(-expected), self.background)
        self.is_broad = self.exploded_background > MOST_BACKGROUND

    @cached_property
    def _by_broader(self) -> Matrix:
        return Matrix(self.lineage.T)

    def narrower(self, column: int) -> Array:
        """The columns below one."""
        found = self._by_broader.indices[slice(*self._by_broader.indptr[column : column + 2])]
        return found[found != column]
