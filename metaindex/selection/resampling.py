"""Intervals and p-values for whole systems, by resampling buckets of citations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaindex.arrays import Array, Matrix
from metaindex.selection.measures import measured, summary

BUCKETS = 512
ROUNDS, ROUNDS_AT_ONCE = 999, 111
NORMAL_95 = 1.96


class Counts(NamedTuple):
    """Buckets by headings."""

    tp: Matrix
    fp: Matrix
    positives: Matrix

    def columns(self, headings: Array) -> "Counts":
        return Counts(*(matrix[:, headings] for matrix in self))

    def by_heading(self) -> list[Array]:
        return [matrix.sum(axis=0) for matrix in self]

    def pooled(self) -> "Counts":
        """All headings as one, which is all that micro measures need."""
        return Counts(*(Matrix(matrix.sum(axis=1)[:, None]) for matrix in self))

    def measures(self) -> dict[str, float]:
        tp, fp, positives = self.by_heading()
        totals = {"positives": int(positives.sum()), "tp": int(tp.sum()), "fp": int(fp.sum())}
        return totals | {name: float(value) for name, value in summary(tp, fp, positives).items()}


def interval(statistic: Callable[[Array], Array], buckets: int) -> list[float]:
    """The estimate, give or take 1.96 bootstrap standard errors.

    `statistic` takes a row of bucket weights for each resample. Percentiles would not do for
    macro-F, which a resample shifts by dropping rare headings.
    """
    weights = np.random.default_rng(0).multinomial(buckets, np.full(buckets, 1 / buckets), ROUNDS)
    margin = NORMAL_95 * _in_chunks(statistic, weights).std()
    estimate = statistic(np.ones((1, buckets), np.float32))[0]
    return [float(np.clip(estimate + side * margin, 0, 1)) for side in (-1, 1)]


def mean_f(tp: Array, fp: Array, positives: Array) -> Array:
    """Macro-F of each row; micro-F if the headings are pooled."""
    present = positives > 0
    return measured("f1", tp, fp, positives).sum(axis=1) / np.maximum(present.sum(axis=1), 1)


def difference_p(first: Counts, second: Counts) -> float:
    """Two-sided p-value for equal `mean_f`, swapping the two systems' answers in random buckets."""
    buckets = first.tp.shape[0]
    (tp, fp, positives), (other_tp, other_fp, _) = first.by_heading(), second.by_heading()
    tp_gap, fp_gap = (second.tp - first.tp).astype(float), (second.fp - first.fp).astype(float)
    differing = np.union1d(tp_gap.indices, fp_gap.indices)
    tp_gap, fp_gap, wanted = tp_gap[:, differing], fp_gap[:, differing], positives[differing]

    def gap(swaps: Array) -> Array:
        tp_moved, fp_moved = swaps @ tp_gap, swaps @ fp_gap
        one = measured("f1", tp[differing] + tp_moved, fp[differing] + fp_moved, wanted)
        other = measured(
            "f1", other_tp[differing] - tp_moved, other_fp[differing] - fp_moved, wanted
        )
        return np.abs((one - other).sum(axis=1))

    swaps = np.random.default_rng(0).integers(0, 2, (ROUNDS, buckets))
    as_large = _in_chunks(gap, swaps) >= gap(np.zeros((1, buckets)))[0] - 1e-12
    return float((as_large.sum() + 1) / (ROUNDS + 1))


def _in_chunks(statistic: Callable[[Array], Array], weights: Array) -> Array:
    chunks = np.array_split(weights.astype(np.float32), len(weights) // ROUNDS_AT_ONCE)
    return np.concatenate([statistic(chunk) for chunk in chunks])
