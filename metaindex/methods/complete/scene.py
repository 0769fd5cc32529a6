"""All that the second stage knows of a batch. It is the same in training and in use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    keep_entries,
    kernel,
    ranks_in_row,
    row_numbers,
    unpack,
    with_data,
)
from metaindex.methods.complete.text_models import FAMILIES
from metaindex.methods.neighbours import Neighbours
from metaindex.methods.ranker.eras import IS_DATED
from metaindex.methods.ranker.evidence import Evidence
from metaindex.methods.ranker.inputs import Columns, Inputs, scaled_log_odds, side_by_side, squashed
from metaindex.methods.ranker.pairs import values_at
from metaindex.text.batch import Batch


class Proposals(NamedTuple):
    """What a part's network is to score: the entries of `matrix`, each with a row of `inputs`.

    The entries hold a plain score that needs no network, and is its rival in selection.
    """

    matrix: Matrix
    inputs: Inputs
    groups: Array

    def keep(self, kept: Array) -> "Proposals":
        return Proposals(keep_entries(self.matrix, kept), self.inputs.take(kept), self.groups[kept])


@dataclass
class Scene:
    batch: Batch
    # The ranker's probabilities, and those of the headings that were assigned.
    ranked: Matrix
    assigned: Matrix
    evidence: Evidence
    neighbours: Neighbours
    # Citations by text models.
    margins: Array
    # The neighbours' indexing and facts about headings, which no fold changes; and `count_rates`.
    shared: Arrays
    rates: Arrays

    @cached_property
    def rows(self) -> Array:
        """The citation of each assigned heading."""
        return row_numbers(self.assigned.indptr)

    @cached_property
    def of_headings(self) -> Inputs:
        """For each assigned heading, its standing and the ranker's evidence for it."""
        pairs, table = self.evidence.pairs, self.evidence.of_pairs
        places = values_at(self.assigned, with_data(pairs, np.arange(1, pairs.nnz + 1)))
        # A heading that was no candidate has no evidence.
        values = np.zeros((len(places), len(table.names)), np.uint8)
        values[places > 0] = table.values[places[places > 0] - 1]
        own = {
            "heading's score": self.assigned.data,
            "heading's log odds": scaled_log_odds(self.assigned.data),
            "heading's rank": np.log1p(ranks_in_row(self.assigned)) / 4,
        }
        return side_by_side(Inputs.of(own), Inputs(table.names, values))

    @cached_property
    def of_citations(self) -> Columns:
        """How many headings of each family to expect."""
        ranked, size = self.ranked, len(FAMILIES)
        cells = row_numbers(ranked.indptr) * size + self.shared["families"][ranked.indices]
        expected = np.bincount(cells, ranked.data, len(self.batch) * size).reshape(-1, size)
        columns = {
            f"expected in {x or 'the rest'}": expected[:, at] for at, x in enumerate(FAMILIES)
        }
        return {name: squashed(values, 2) for name, values in columns.items()}

    @cached_property
    def of_texts(self) -> Inputs:
        """The ranker's measurements of each citation. Complete records are seldom undated, so the
        second stage cannot learn what that means."""
        names = tuple(name for name in self.evidence.of_citations.names if name != IS_DATED)
        return Inputs(names, self.evidence.of_citations.select(names))

    def chances_of(self, uis: Sequence[str]) -> Columns:
        """The ranker's probability of some headings, for each citation."""
        numbers, width = self.batch.vocabulary.numbers, self.ranked.shape[1]
        known = [ui for ui in uis if numbers.get(ui, width) < width]
        table = self.ranked[:, [numbers[ui] for ui in known]].toarray()
        found = dict(zip(known, table.T, strict=True))
        return {f"chance of {ui}": found.get(ui, np.zeros(len(table))) for ui in uis}

    def voters(self, part: str) -> Matrix:
        """Each citation's neighbours that are labelled for a part, with shares that sum to one."""
        is_labelled = self.shared[f"{part}.is_labelled"]
        weights = self.neighbours.similarities**3 * is_labelled[self.neighbours.rows]
        shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        return self.neighbours.matrix(shares, len(is_labelled))

    def votes(self, part: str, kinds: Array) -> tuple[Array, Array]:
        """For each assigned heading, the neighbours' headings of its kind: their weight with each
        subheading or with a star, and their weight in all."""
        voters, targets = self.voters(part), self.assigned

        def count(name: str) -> Array:
            given = unpack(name, self.shared)
            width = given.shape[1] // len(kinds)
            votes = np.zeros((targets.nnz, width), np.float32)
            _count_votes(
                targets.indptr, targets.indices, voters.indptr, voters.indices, voters.data,
                given.indptr, given.indices, kinds, votes,
            )  # fmt: skip
            return votes

        return count(part), count("labels")


def scaled_margins(margins: Array) -> Array:
    return margins / 4 + 0.5


@kernel
def _count_votes(
    bounds: Array, headings: Array, voter_bounds: Array, voters: Array, shares: Array,
    given_bounds: Array, given: Array, kinds: Array, votes: Array,
) -> None:  # fmt: skip
    width = np.uint32(votes.shape[1])
    latest = np.full(len(kinds), -1, np.int64)
    for row in range(len(bounds) - 1):
        for target in range(bounds[row], bounds[row + 1]):
            latest[kinds[headings[target]]] = target
        for at in range(voter_bounds[row], voter_bounds[row + 1]):
            if shares[at] > 0:
                for column in given[given_bounds[voters[at]] : given_bounds[voters[at] + 1]]:
                    target = latest[kinds[np.uint32(column) // width]]
                    if target >= bounds[row]:
                        votes[target, np.uint32(column) % width] += shares[at]
        # Headings of one kind share the votes that the last of them collected.
        for target in range(bounds[row], bounds[row + 1]):
            source = latest[kinds[headings[target]]]
            for column in range(width):
                votes[target, column] = votes[source, column]
