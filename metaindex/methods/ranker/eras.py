"""When each heading came into use, and how its use has changed since."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metaindex.arrays import Array, Arrays, Matrix, row_numbers
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.inputs import Columns

IS_DATED = "is dated"
ERAS, LEAST_DATED = 6, 2 / 3
# A heading with no stated year is dated by so many others, those with the nearest UIs.
NEIGHBOURS, EARLY_SHARE = 101, 0.3
# A heading's rate in an era is shrunk to its usual rate, as if by so many more citations.
SHRINKAGE = 3.0


def count_eras(years: Array, labels: Matrix, vocabulary: Vocabulary) -> Arrays:
    """`years` has 0 for a citation with no date."""
    dated = years[years > 0] if years.any() else np.zeros(1, np.float32)
    edges = np.quantile(dated, np.arange(ERAS + 1) / ERAS).astype(np.float32)
    used = years[row_numbers(labels.indptr)]
    headings, used = labels.indices[used > 0], used[used > 0]
    counts = np.bincount(headings * ERAS + _era(used, edges), minlength=len(vocabulary) * ERAS)
    counts = counts.reshape(-1, ERAS)
    foreseen = np.outer(counts.sum(axis=1), counts.sum(axis=0) / max(len(used), 1))
    lifts = np.log((counts + SHRINKAGE) / (foreseen + SHRINKAGE))
    first_used = np.full(len(vocabulary), np.inf, np.float32)
    np.minimum.at(first_used, headings, used)
    stated = vocabulary.introduced
    # NLM may have gone back and given a heading to older citations.
    since = np.minimum(np.where(stated > 0, stated, _dated(first_used, vocabulary)), first_used)
    is_recent = (since > edges[ERAS // 3]) & (np.mean(years > 0) > LEAST_DATED)
    is_recent[labels[np.flatnonzero(years == 0)].indices] = False
    eras = {"edges": edges, "lifts": lifts.astype(np.float16), "since": since.astype(np.int16)}
    return eras | {"is_recent": is_recent}


def may_be_too_early(years: Array, headings: Array, eras: Arrays) -> Array:
    """Where most citations are dated, those that are not may all be older than a recent heading,
    unless one of them has it."""
    return np.where(years > 0, years < eras["since"][headings], eras["is_recent"][headings])


def era_columns(years: Array, pairs: Matrix, eras: Arrays) -> Columns:
    """For each pair. A year past training's counts as its last."""
    edges, is_dated, rows = eras["edges"], years > 0, row_numbers(pairs.indptr)
    years, since = np.clip(years, edges[0], edges[-1]), eras["since"][pairs.indices]
    lifts = eras["lifts"][pairs.indices, _era(years, edges)[rows]].astype(np.float32)
    return {
        "newness": _lateness(since, edges),
        "years before it": is_dated[rows] * (since - years[rows]) / 8,
        "use in the era": is_dated[rows] * lifts / 4 + 0.5,
    }


def year_columns(years: Array, edges: Array) -> Columns:
    """Text with no date is taken to be new."""
    return {IS_DATED: years > 0, "year": np.where(years > 0, _lateness(years, edges), 1)}


def _lateness(years: Array, edges: Array) -> Array:
    return (years - edges[0]) / max(edges[-1] - edges[0], 1)


def _era(years: Array, edges: Array) -> Array:
    return np.searchsorted(edges[1:-1], years)


def _dated(first_used: Array, vocabulary: Vocabulary) -> Array:
    """NLM gives out UIs in order, so headings with nearby UIs came into use together."""
    numbers = np.array([int(ui[1:]) if ui[1:].isdecimal() else 0 for ui in vocabulary.uis], float)
    known = np.flatnonzero(np.isfinite(first_used) & (numbers > 0))
    if len(known) < 10 * NEIGHBOURS:
        return np.zeros(len(numbers))
    known = known[np.argsort(numbers[known])]
    windows = sliding_window_view(first_used[known], NEIGHBOURS)[:: NEIGHBOURS // 4]
    middles = numbers[known][NEIGHBOURS // 2 :: NEIGHBOURS // 4][: len(windows)]
    early = np.quantile(windows, EARLY_SHARE, axis=1)
    return (np.interp(numbers, middles, early) - 1) * (numbers > 0)
