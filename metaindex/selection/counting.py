"""Counts each method's held-out hits and misses, by heading and fold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays, Matrix, keep_columns, lookup, row_numbers
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.imported import Imported
from metaindex.methods.ranker.informed import promising
from metaindex.methods.ranker.pairs import values_at
from metaindex.methods.registry import Methods
from metaindex.selection.measures import measured

COUNTS = ("citations", "positives", "tp", "fp", "shared_tp", "shared_fp")
SCHEMA = pa.schema(
    [("ui", pa.string()), ("method", pa.string()), ("fold", pa.int32())]
    + [(name, pa.int64()) for name in COUNTS]
)


class Contest(NamedTuple):
    """Which headings each method was tried on: in the first fold, and in all of them."""

    methods: Methods
    default: str
    entrants: Mapping[str, Array]
    finalists: Mapping[str, Array]


def count_folds(contest: Contest, headings: Array, corpus: FoldedCorpus) -> dict[str, Arrays]:
    """For each method, each of COUNTS as an array of folds by `headings`.

    The shared counts are of the assignments that the default method also made.
    """
    is_counted = np.ones(len(corpus), bool)
    default = contest.methods[contest.default]
    if isinstance(default, Imported):
        is_counted = default.covers(default.refit(corpus, headings), corpus.batch)
    columns = lookup(headings, np.arange(corpus.labels.shape[1]))
    labels = keep_columns(corpus.labels, headings)
    repeats: dict[str, list[Array]] = {name: [] for name in contest.methods}

    def tally(matrix: Matrix, kinds: list[Array], parts: Array) -> list[Array]:
        rows = row_numbers(matrix.indptr)
        cells = parts[rows] * len(headings) + columns[matrix.indices]
        size = corpus.folds * len(headings)
        counts = [np.bincount(cells[kind & is_counted[rows]], minlength=size) for kind in kinds]
        return [count.reshape(corpus.folds, -1) for count in counts]

    for repeat, parts in enumerate(corpus.parts.astype(np.int64)):
        assigned: dict[str, Matrix] = {}
        for name, method in contest.methods.items():
            tried = np.intersect1d(headings, contest.entrants[name])
            assigned[name] = keep_columns(method.held_out(corpus, repeat, tried, assigned), tried)
        (positives,) = tally(labels, [labels.data], parts)
        sizes = np.bincount(parts[is_counted], minlength=corpus.folds)
        citations = np.broadcast_to(sizes[:, None], positives.shape)
        for name, matrix in assigned.items():
            right = values_at(matrix, labels)
            wrong = ~right & ~corpus.says_nothing(row_numbers(matrix.indptr), matrix.indices)
            shared = values_at(matrix, assigned[contest.default]) > 0
            counts = tally(matrix, [right, wrong, right & shared, wrong & shared], parts)
            repeats[name].append(np.array([citations, positives, *counts]))
    return {
        name: dict(zip(COUNTS, np.concatenate(found, axis=1), strict=True))
        for name, found in repeats.items()
    }


def count_rows(contest: Contest, headings: Array, corpus: FoldedCorpus) -> pa.Table:
    """The counts in SCHEMA. A fold with no positives and no predictions has no F, and no row."""
    uis = corpus.vocabulary.descriptors["ui"]
    tables = []
    for name, counts in count_folds(contest, headings, corpus).items():
        was_tried = np.tile(np.isin(headings, contest.finalists[name]), (len(counts["tp"]), 1))
        was_tried[0] = np.isin(headings, contest.entrants[name])
        at, folds = np.nonzero((was_tried & (counts["positives"] + counts["fp"] > 0)).T)
        columns = [uis.take(headings[at]), pa.repeat(name, len(at)), folds.astype(np.int32)]
        tables.append(
            pa.table(columns + [counts[count][folds, at] for count in COUNTS], SCHEMA.names)
        )
    return pa.concat_tables(tables)


def race(
    contest: Contest, racers: Sequence[str], measure: str, headings: Array, corpus: FoldedCorpus
) -> Arrays:
    """For each racer, the headings where it beat the default in the first fold, or could help it.

    One that is to prove significantly better over all folds is very seldom behind in the first.
    """
    scores = {
        name: measured(measure, *(counts[c][0] for c in ("tp", "fp", "positives", "citations")))
        for name, counts in count_folds(contest, headings, corpus).items()
    }
    going_on = {}
    for name in racers:
        tried, method = np.intersect1d(headings, contest.entrants[name]), contest.methods[name]
        going_on[name] = np.intersect1d(tried, headings[scores[name] > scores[contest.default]])
        if method.is_evidence and len(tried):
            going_on[name] = np.union1d(going_on[name], promising(method, corpus, tried))
    return going_on
