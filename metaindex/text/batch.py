"""A batch of citations with their features: what every method reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from metaindex.arrays import Array, Arrays, Matrix, nest, pack, pattern, under, unpack, with_data
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.analyzer import Analyzer, bag_in
from metaindex.text.bags import COUNT_MASK, TITLE_BIT, Lexicon
from metaindex.text.tokens import keys_of

# Each bag, and the training citations that a feature must be in. With one, it links no two.
BAGS = {"words": 2, "features": 2, "bigrams": 8}
MATRICES = ("term_stems", "mentions", "ages")
TITLE_WEIGHT, BIGRAM_WEIGHT = 3, 0.55


@dataclass(frozen=True)
class Featurizer:
    """An analyzer and the lexicons of one training corpus."""

    analyzer: Analyzer
    lexicons: dict[str, Lexicon]

    @classmethod
    def build(cls, analyzer: Analyzer, analyses: Sequence[Arrays]) -> "Featurizer":
        bags = {name: [bag_in(analysis, name) for analysis in analyses] for name in BAGS}
        return cls(analyzer, {name: Lexicon.build(bags[name], BAGS[name]) for name in BAGS})

    @classmethod
    def load(cls, arrays: Arrays) -> "Featurizer":
        lexicons = {name: Lexicon(under(name, arrays)) for name in BAGS}
        return cls(Analyzer(under("analyzer", arrays)), lexicons)

    def save(self) -> Arrays:
        arrays = nest("analyzer", self.analyzer.arrays)
        for name, lexicon in self.lexicons.items():
            arrays |= nest(name, lexicon.arrays)
        return arrays

    def view(self, name: str, analysis: Arrays) -> Matrix:
        if name in BAGS:
            return self.lexicons[name].matrix(bag_in(analysis, name))
        return unpack(name, analysis)

    def stack(self, analyses: Sequence[Arrays]) -> Arrays:
        """The features of several analyses, end to end, as `Batch` reads them."""
        arrays = {"facts": np.concatenate([analysis["facts"] for analysis in analyses])}
        for name in (*BAGS, *MATRICES):
            views = [self.view(name, analysis) for analysis in analyses]
            arrays |= pack(name, sparse.vstack(views, format="csr"))
        return arrays

    def batch(self, citations: pa.Table) -> "Batch":
        return Batch(self, citations, self.analyzer.analyze(citations))


class Batch:
    """Each view has a row for each citation, and is worked out when first read."""

    def __init__(
        self, featurizer: Featurizer, citations: pa.Table, arrays: Arrays, rows: Array | None = None
    ) -> None:
        self.featurizer = featurizer
        self._citations, self._arrays, self._rows = citations, arrays, rows
        # Set while scoring, by method: all its scores, those that pass its cut-off, and work that
        # it shares with later methods.
        self.scores: dict[str, Matrix] = {}
        self.assigned: dict[str, Matrix] = {}
        self.notes: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self._citations if self._rows is None else self._rows)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a score matrix: citations by headings."""
        return len(self), self.featurizer.analyzer.heading_count

    @property
    def vocabulary(self) -> Vocabulary:
        return self.featurizer.analyzer.vocabulary

    def take(self, rows: Array) -> "Batch":
        rows = rows if self._rows is None else self._rows[rows]
        return Batch(self.featurizer, self._citations, self._arrays, rows)

    @cached_property
    def citations(self) -> pa.Table:
        """The columns `pmid`, `title`, `abstract`, `journal`, `affiliation` and `date`."""
        return self._citations if self._rows is None else self._citations.take(self._rows)

    @cached_property
    def pmids(self) -> list[str]:
        pmids = self._citations["pmid"]
        return (pmids if self._rows is None else pmids.take(self._rows)).to_pylist()

    def pmid_keys(self) -> Array:
        return keys_of(self.pmids)

    @cached_property
    def word_counts(self) -> Matrix:
        """Lowercased, unstemmed tokens, with entries as `text.bags` lays them out."""
        return self._view("words")

    @cached_property
    def words(self) -> Matrix:
        """The paper's features: a one for each distinct token of title and abstract."""
        return pattern(self.word_counts)

    @cached_property
    def vectors(self) -> Matrix:
        """Unit TF-IDF vectors: stems, matched headings, age groups and source, then bigrams."""
        parts = [self._tfidf("features"), self._tfidf("bigrams") * np.float32(BIGRAM_WEIGHT)]
        return unit_rows(sparse.hstack(parts, format="csr"))

    @cached_property
    def term_stems(self) -> Matrix:
        """The stems that occur in MeSH's terms, with the sentences that hold them."""
        return self._view("term_stems")

    @cached_property
    def mentions(self) -> Matrix:
        """Dictionary matches by heading, with entries as `text.mentions` lays them out."""
        return self._view("mentions")

    @cached_property
    def ages(self) -> Matrix:
        """The age-group headings that ages in the text fall in."""
        return self._view("ages")

    @cached_property
    def facts(self) -> Array:
        facts = self._arrays["facts"]
        return facts if self._rows is None else facts[self._rows]

    def _tfidf(self, name: str) -> Matrix:
        bag, idf = self._view(name), self.featurizer.lexicons[name].idf
        extra = (TITLE_WEIGHT - 1) * (bag.data & TITLE_BIT > 0)
        counts = ((bag.data & COUNT_MASK) + extra).astype(np.float32)
        return unit_rows(with_data(bag, (1 + np.log(counts)) * (1 + idf[bag.indices])))

    def _view(self, name: str) -> Matrix:
        is_raw = f"{name}.keys" in self._arrays
        whole = self.featurizer.view(name, self._arrays) if is_raw else unpack(name, self._arrays)
        return whole if self._rows is None else whole[self._rows]


def unit_rows(matrix: Matrix) -> Matrix:
    squares = with_data(matrix, matrix.data**2) @ np.ones(matrix.shape[1], matrix.dtype)
    lengths = np.sqrt(np.maximum(squares, np.finfo(matrix.dtype).tiny))
    return with_data(matrix, matrix.data / np.repeat(lengths, np.diff(matrix.indptr)))
