"""How cross-validation is cut into tasks. The driver plans from counts alone."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from metaindex.arrays import Array, Arrays
from metaindex.methods.corpus import FoldedCorpus

# Costs are rough seconds. A task this long hides Spark's overhead and still balances well.
TASK_SECONDS = 8.0


class Task(NamedTuple):
    """Tasks of a later wave may read this one's result, through `store.results(group)`."""

    group: str
    run: Callable[[FoldedCorpus], Arrays]
    cost: float = 1.0
    wave: int = 0


@dataclass(frozen=True)
class Plan:
    """The headings and folds that one method is to be tried on."""

    citations: int
    positives: Array
    headings: Array
    folds: tuple[int, ...]
    folds_per_repeat: int
    partitions: int
    window: int

    def heading_blocks(self, costs: Array, at_least: int = 1) -> list[tuple[Array, float]]:
        """Runs of `headings` of about equal cost, each with its cost."""
        total = np.cumsum(costs)
        if not len(total):
            return []
        count = int(np.ceil(max(at_least, total[-1] / TASK_SECONDS)))
        cuts = np.searchsorted(total, total[-1] * np.arange(1, count) / count, side="right")
        bounds = np.unique([0, *cuts, len(total)])
        return [(self.headings[a:b], float(costs[a:b].sum())) for a, b in pairwise(bounds)]

    def slices(self, size: int, share: float = 1.0) -> list[tuple[int, int]]:
        """(number, count) pairs that cut a `share` of the citations into slices of about `size`."""
        count = int(np.ceil(share * max(self.citations / size, self.partitions)))
        return [(number, count) for number in range(count)]


def slice_of(rows: Array, piece: tuple[int, int]) -> Array:
    number, count = piece
    return rows[len(rows) * number // count : len(rows) * (number + 1) // count]
