"""Counts a model's hits and misses on labelled citations. Tallies of batches add up.

Citations are dealt into buckets by their ids. Intervals and tests resample the buckets, so a
tally's size does not grow with the number of citations.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    from_entries,
    keep_columns,
    keep_entries,
    lookup,
    nest,
    pattern,
    ranks_in_row,
    row_numbers,
    unpack,
    with_data,
)
from metaindex.formats.citations.record import AUTOMATED, CURATED, HUMAN, UNKNOWN
from metaindex.mesh.tree import Tree
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.complete.tally import tally_parts
from metaindex.model.indexer import Indexer
from metaindex.model.scope import is_named
from metaindex.selection.calibration import binned_scores, by_group
from metaindex.selection.measures import ratio
from metaindex.selection.resampling import BUCKETS
from metaindex.text.batch import Batch
from metaindex.text.tokens import keys_of

SELECTION, IMPORT = "selection", "import"
RANKS = (1, 3, 5, 10)
INDEXING = (HUMAN, CURATED, AUTOMATED, UNKNOWN)


@dataclass
class Tally:
    """`counts` holds arrays and matrices. Those by bucket have a row for each."""

    counts: dict[str, Any] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    # The indexers' headings that the vocabulary lacks, by (bucket, name).
    unknown: Counter[tuple[int, str]] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        shared = {
            name: own + other.counts[name]
            for name, own in self.counts.items()
            if name in other.counts
        }
        counts = self.counts | other.counts | shared
        return Tally(counts, self.left_out + other.left_out, self.unknown + other.unknown)


class Gold:
    """The indexers' choices among `headings` for some citations, to count systems against."""

    def __init__(self, citations: pa.Table, vocabulary: Vocabulary, headings: Array) -> None:
        labels, self.unknown = vocabulary.labels(citations)
        self.labels, self.vocabulary = keep_columns(labels, headings), vocabulary
        keys = keys_of(citations["pmid"].to_pylist())
        self.buckets = ((keys ^ keys >> np.uint64(32)) % np.uint64(BUCKETS)).astype(np.int32)
        self._years = np.asarray(pc.fill_null(pc.year(citations["date"]), 0))

    def judged(self, assigned: Matrix) -> Matrix:
        """Drops headings that did not yet exist when a citation was indexed, unless it has them."""
        years = self._years[row_numbers(assigned.indptr)]
        is_later = self.vocabulary.predates(years, assigned.indices)
        return keep_entries(assigned, ~is_later | values_at(assigned, self.labels))

    def counts(self, systems: Mapping[str, Matrix]) -> dict[str, Any]:
        """By bucket: the citations, their headings, and each system's hits and false alarms."""
        counts = {"citations": np.bincount(self.buckets, minlength=BUCKETS)}
        counts["gold"] = self._by_bucket(self.labels)
        for name, assigned in systems.items():
            judged = self.judged(assigned)
            right = values_at(judged, self.labels)
            counts[f"tp/{name}"] = self._by_bucket(keep_entries(judged, right))
            counts[f"fp/{name}"] = self._by_bucket(keep_entries(judged, ~right))
        return counts

    def _by_bucket(self, matrix: Matrix) -> Matrix:
        rows, ones = self.buckets[row_numbers(matrix.indptr)], np.ones(matrix.nnz, np.int32)
        return from_entries(ones, rows, matrix.indices, (BUCKETS, matrix.shape[1]))


def fair_to_test(citations: pa.Table, models: Iterable[Indexer]) -> tuple[pa.Table, Counter[str]]:
    """The labelled citations that none of the models learned from, and why others are left out."""
    is_labelled = np.asarray(pc.list_value_length(citations["heading_names"])) > 0
    keys, is_seen = keys_of(citations["pmid"].to_pylist()), np.zeros_like(is_labelled)
    for model in models:
        is_seen |= is_labelled & (lookup(model.trained_on, keys) >= 0)
    left_out = Counter(unlabelled=int((~is_labelled).sum()), trained_on=int(is_seen.sum()))
    return citations.filter(is_labelled & ~is_seen), +left_out


class Tallier:
    """Runs the selection, and beside it each method on all the headings that it was fitted for."""

    def __init__(
        self, indexer: Indexer, point: str = BALANCED, include_trained: bool = False,
        imports: Mapping[str, Arrays] | None = None,
    ) -> None:  # fmt: skip
        """`imports` are counted beside the selection, whether or not the model has use for them."""
        indexer.check_point(point)
        self.imports = imports or {}
        self.indexer, self.point, self.include_trained = indexer, point, include_trained
        fitted = {name: indexer.fitted_headings(name) for name in indexer.methods}
        self.fitted = {name: headings for name, headings in fitted.items() if len(headings)}
        self._steps = indexer.steps(self.fitted)

    def tally(self, citations: pa.Table) -> Tally:
        indexer = self.indexer
        citations, left_out = fair_to_test(citations, [] if self.include_trained else [indexer])
        if not len(citations):
            return Tally(left_out=left_out)
        batch = indexer.featurizer.batch(citations)
        indexer.run(batch, self._steps)
        gold = Gold(citations, indexer.vocabulary, indexer.headings)
        labels, buckets, unknown = gold.labels, gold.buckets, gold.unknown
        predictions = indexer.select(batch, self.point)
        selected = gold.judged(predictions.scores)
        alone = {name: keep_columns(batch.assigned[name], own) for name, own in self.fitted.items()}
        if (flags := indexer.flags(batch)).any():
            # As for the selection, so that the two differ only in their methods.
            alone = {name: keep_entries(m, is_named(m, batch, flags)) for name, m in alone.items()}
        counts = gold.counts({SELECTION: selected} | alone)
        counts["flagged"] = int((flags != "").sum())
        for name, arrays in self.imports.items():
            counts |= nest(f"import/{name}", self._beside(arrays, batch, selected))

        missed_rows = np.array([row for row, _ in unknown if self.counts_unknown], int)
        missed = np.bincount(missed_rows, minlength=len(batch))
        ranked = gold.judged(keep_columns(batch.scores[indexer.default], indexer.headings))
        sums = self._citation_sums(selected, ranked, labels, missed)
        counts |= {name: np.bincount(buckets, values, BUCKETS) for name, values in sums.items()}
        kinds = np.asarray(pc.index_in(citations["indexing_method"], pa.array(INDEXING)))
        wrong, wanted = sums["assigned"] - sums["right"], np.diff(labels.indptr) + missed
        counts["indexing"] = by_group(kinds, len(INDEXING), sums["right"], wrong, wanted)
        counts["scores"] = binned_scores(ranked, labels)
        if indexer.completer:
            counts |= tally_parts(indexer.completer, batch, predictions, buckets)
        return Tally(counts, left_out, Counter((int(buckets[row]), name) for row, name in unknown))

    def _beside(self, imported: Arrays, batch: Batch, selected: Matrix) -> dict[str, Any]:
        """The counts of an import and of the selection, on the citations that the import covers."""
        indexer, rows = self.indexer, lookup(imported["keys"], batch.pmid_keys())
        covered = np.flatnonzero(rows >= 0)
        if not len(covered):
            return {}
        listed = keep_columns(unpack("predictions", imported)[rows[covered]], indexer.headings)
        gold = Gold(batch.citations.take(covered), indexer.vocabulary, indexer.headings)
        return gold.counts({SELECTION: selected[covered], IMPORT: listed})

    @cached_property
    def counts_unknown(self) -> bool:
        """With no MeSH file, a heading that training never saw is real, and so a miss."""
        is_whole = len(self.indexer.headings) == len(self.indexer.vocabulary)
        return is_whole and not self.indexer.manifest.get("has_mesh", True)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.indexer.vocabulary)

    def _citation_sums(
        self, selected: Matrix, ranked: Matrix, gold: Matrix, missed: Array
    ) -> dict[str, Array]:
        def overlap(assigned: Matrix, wanted: Matrix) -> tuple[Array, Array, Array]:
            right = np.diff(keep_entries(assigned, values_at(assigned, wanted)).indptr)
            return right, np.diff(assigned.indptr), np.diff(wanted.indptr) + missed

        right, assigned, wanted = overlap(selected, gold)
        sums = {
            "right": right,
            "assigned": assigned,
            "example_f": ratio(2 * right, assigned + wanted),
        }
        sums["examples"] = assigned + wanted > 0
        lineage = self.tree.lineage
        in_tree = overlap(pattern(selected, bool) @ lineage, gold @ lineage)
        sums |= {"tree_right": in_tree[0], "tree_total": in_tree[1] + in_tree[2]}
        # What is assigned ranks first, and then the default method's other candidates.
        order = with_data(selected, selected.data + 1).maximum(ranked)
        ranks, hits = ranks_in_row(order), values_at(order, gold)
        rows = row_numbers(order.indptr)
        return sums | {
            f"at{k}": np.bincount(rows, hits & (ranks < k), len(right)) / k for k in RANKS
        }
