"""A batch of citations with their features: what every method reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    nest,
    offsets,
    pack,
    pattern,
    under,
    unpack,
    unpack_rows,
    with_data,
)
from metaindex.mesh.complete import CompleteVocabulary
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.analyzer import Analyzer, bag_in
from metaindex.text.bags import COUNT_MASK, TITLE_BIT, Lexicon

# Each bag, and the training citations that a feature must be in. With one, it links no two.
BAGS = {"words": 2, "features": 2, "bigrams": 8}
MATRICES = ("term_stems", "mentions", "readings", "surroundings", "concepts", "ages")
TITLE_WEIGHT, BIGRAM_WEIGHT = 3, 0.55


def census_of(analysis: Arrays) -> Arrays:
    parts = [nest(f"census.{name}", bag_in(analysis, name).census()) for name in BAGS]
    return {name: array for part in parts for name, array in part.items()}


@dataclass(frozen=True)
class Featurizer:
    """An analyzer and the lexicons of one training corpus."""

    analyzer: Analyzer
    lexicons: dict[str, Lexicon]

    @classmethod
    def build(cls, analyzer: Analyzer, censuses: Sequence[Arrays]) -> "Featurizer":
        """From the `census_of` each analysis of the corpus."""
        lexicons = {n: Lexicon.build(censuses, f"census.{n}", least) for n, least in BAGS.items()}
        return cls(analyzer, lexicons)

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

    def features(self, analysis: Arrays) -> Arrays:
        """An analysis in the lexicons' columns, so that it can be stacked with others."""
        arrays = {name: analysis[name] for name in ("facts", "pmid_keys")}
        for name in (*BAGS, *MATRICES):
            arrays |= pack(name, self.view(name, analysis))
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
        # Set while scoring, by method: all its scores, those that pass its cut-off, the citations
        # that it covers, and work that it shares with later methods.
        self.scores: dict[str, Matrix] = {}
        self.assigned: dict[str, Matrix] = {}
        self.covered: dict[str, Array] = {}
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

    @property
    def complete(self) -> CompleteVocabulary:
        return self.featurizer.analyzer.complete

    def take(self, rows: Array) -> "Batch":
        rows = rows if self._rows is None else self._rows[rows]
        return Batch(self.featurizer, self._citations, self._arrays, rows)

    @cached_property
    def citations(self) -> pa.Table:
        """The columns `pmid`, `title`, `abstract`, `journal`, `affiliation` and `date`."""
        return self.columns(self._citations.column_names)

    def columns(self, names: list[str]) -> pa.Table:
        """Some columns of `citations`, without the cost of the rest."""
        table = self._citations.select(names)
        return table if self._rows is None else _take(table, self._rows)

    def pmid_keys(self) -> Array:
        return self._by_row("pmid_keys")

    @cached_property
    def word_counts(self) -> Matrix:
        """Lowercased, unstemmed tokens, with entries as `text.bags` lays them out."""
        return self._view("words")

    @cached_property
    def words(self) -> Matrix:
        """The paper's features: a one for each distinct token of title and abstract."""
        return pattern(self.word_counts)

    @cached_property
    def bigrams(self) -> Matrix:
        """A one for each distinct pair of adjacent stems."""
        return pattern(self._view("bigrams"))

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
    def readings(self) -> Matrix:
        """An entry for each match, so a heading may have several: how it reads where it stands."""
        return self._view("readings")

    @cached_property
    def surroundings(self) -> Matrix:
        """As `readings`: the words on each side. `text.readings` lays out both."""
        return self._view("surroundings")

    @cached_property
    def concepts(self) -> Matrix:
        """As `mentions`, by supplementary concept."""
        return self._view("concepts")

    @cached_property
    def ages(self) -> Matrix:
        """The age-group headings that ages in the text fall in."""
        return self._view("ages")

    @cached_property
    def facts(self) -> Array:
        return self._by_row("facts")

    def _by_row(self, name: str) -> Array:
        return self._arrays[name] if self._rows is None else self._arrays[name][self._rows]

    def _tfidf(self, name: str) -> Matrix:
        bag, idf = self._view(name), self.featurizer.lexicons[name].idf
        extra = (TITLE_WEIGHT - 1) * (bag.data & TITLE_BIT > 0)
        counts = ((bag.data & COUNT_MASK) + extra).astype(np.float32)
        return unit_rows(with_data(bag, (1 + np.log(counts)) * (1 + idf[bag.indices])))

    def _view(self, name: str) -> Matrix:
        arrays = self._arrays
        if f"{name}.keys" in arrays:
            arrays = pack(name, self.featurizer.view(name, arrays))
        return unpack(name, arrays) if self._rows is None else unpack_rows(name, arrays, self._rows)


def _take(table: pa.Table, rows: Array) -> pa.Table:
    """Arrow's own `take` would first copy the whole table into one piece."""
    batches, order = table.to_batches(), np.argsort(rows)
    starts = offsets([len(batch) for batch in batches])
    runs = np.split(rows[order], np.searchsorted(rows[order], starts[1:]))
    parts = [
        batch.take(run - start) for batch, run, start in zip(batches, runs, starts, strict=False)
    ]
    taken = pa.Table.from_batches(parts, table.schema)
    return taken if (rows == rows[order]).all() else taken.take(np.argsort(order))


def unit_rows(matrix: Matrix) -> Matrix:
    squares = with_data(matrix, matrix.data**2) @ np.ones(matrix.shape[1], matrix.dtype)
    lengths = np.sqrt(np.maximum(squares, np.finfo(matrix.dtype).tiny))
    return with_data(matrix, matrix.data / np.repeat(lengths, np.diff(matrix.indptr)))
