"""What a model does with the ranker's probabilities: operating points, thresholds and policy."""

from collections.abc import Mapping, Sequence

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, keep_columns, keep_entries, unpack, with_data
from metaindex.methods.ranker.operating_points import (
    BALANCED,
    BETAS,
    BY_POLICY,
    IMPLICATIONS,
    RANKER,
)
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.agreement import implied_tags, is_ruled_out, possible_humans
from metaindex.model.predictions import Predictions
from metaindex.text.batch import Batch


class Ranking:
    """`revised` has the headings of each method that revises the ranker's probabilities.

    `chosen` is each heading's place in `method_names`, or -1. One that `is_adjusted` to another
    method, being pinned, blocked or new, is not the ranker's to add or drop.
    """

    def __init__(
        self, parts: Mapping[str, list[Arrays]], revised: Mapping[str, Array],
        method_names: Sequence[str], chosen: Array, is_adjusted: Array,
    ) -> None:  # fmt: skip
        self._parts, self._revised = parts, revised
        self._ranker, self._policy = map(method_names.index, (RANKER, BY_POLICY))
        # For each heading, the method that gives its `chances`.
        self._methods = np.full(len(chosen), self._ranker)
        for name, own in revised.items():
            self._methods[own] = method_names.index(name)
        self._is_fixed = is_adjusted & (chosen != self._methods)
        self._is_open = (chosen >= 0) & ~self._is_fixed

    def chances(self, batch: Batch) -> Matrix:
        """The ranker's probabilities, as revised for the headings where selection prefers that."""
        if "chances" not in batch.notes:
            ranked = batch.scores[RANKER]
            ranked = keep_entries(ranked, self._methods[ranked.indices] == self._ranker)
            revised = (keep_columns(batch.scores[n], own) for n, own in self._revised.items())
            batch.notes["chances"] = sum(revised, ranked)
        return batch.notes["chances"]

    def cutoffs(self, point: str) -> Array:
        """For each heading's `chances`."""
        cutoffs = self._parts[RANKER][0][f"cutoffs.{point}"].copy()
        for name, own in self._revised.items():
            cutoffs[own] = self._parts[name][0][f"cutoffs.{point}"][own]
        return cutoffs

    def above(self, given: Predictions, batch: Batch, cutoffs: Array | float) -> Predictions:
        """Adds the headings whose chances pass."""
        chances = self.chances(batch)
        return self._with(given, keep_entries(chances, chances.data >= cutoffs), self._methods)

    def at_point(self, balanced: Predictions, batch: Batch, point: str) -> Predictions:
        """Precise drops what the ranker doubts, and broad adds what it thinks possible."""
        chances = self.chances(batch)
        cutoffs = self.cutoffs(point)[chances.indices]
        if BETAS[point] > 1:
            return self.above(balanced, batch, cutoffs)
        is_sure = values_at(balanced.scores, with_data(chances, chances.data >= cutoffs))
        return balanced.keep(is_sure | self._is_fixed[balanced.scores.indices])

    def in_agreement(self, given: Predictions, batch: Batch, has_threshold: bool) -> Predictions:
        # A model of format 1 has no policy.
        if (implications := self._parts[RANKER][0].get(IMPLICATIONS)) is None:
            return given
        ancestors = unpack("structure.ancestors", self._parts[RANKER][0])
        dropped = is_ruled_out(given.scores, batch, ancestors) & self._is_open[given.scores.indices]
        batch.notes["ruled out"] = keep_entries(given.scores, dropped)
        given = given.keep(~dropped)
        given = self._with(given, implied_tags(given.scores, implications), self._policy)
        if has_threshold:
            return given
        chances, cutoffs = self.chances(batch), self.cutoffs(BALANCED)
        humans = possible_humans(given.scores, chances, cutoffs, batch.vocabulary)
        return self._with(given, humans, self._policy)

    def _with(self, given: Predictions, more: Matrix, method: int | Array) -> Predictions:
        return given.with_more(keep_entries(more, self._is_open[more.indices]), method)
