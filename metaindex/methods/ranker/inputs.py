"""The named measurements that the ranker's networks read.

A network stores the names of its inputs and finds them by name, so measurements may be added or
reordered freely. One whose meaning or scale changes needs a new name.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from metaindex.arrays import Array, Arrays
from metaindex.errors import ModelError

# Each measurement's values, from 0 to 1.
Columns = dict[str, Array]


class Inputs(NamedTuple):
    """A table with a column for each name. Values are bytes: 255 stands for 1."""

    names: tuple[str, ...]
    values: Array

    @classmethod
    def of(cls, columns: Mapping[str, Array]) -> "Inputs":
        table = np.empty((len(columns), len(next(iter(columns.values())))), np.uint8)
        for row, column in zip(table, columns.values(), strict=True):
            row[:] = np.clip(column * np.float32(255) + np.float32(0.5), 0, 255)
        return cls(tuple(columns), np.ascontiguousarray(table.T))

    @classmethod
    def load(cls, arrays: Arrays) -> "Inputs":
        return cls(names_from(arrays["names"]), arrays["values"])

    def save(self) -> Arrays:
        return {"names": names_array(self.names), "values": self.values}

    def take(self, rows: Array) -> "Inputs":
        return Inputs(self.names, self.values[rows])

    def spread(self, rows: Array, count: int) -> "Inputs":
        """These as some rows of a longer table, whose other rows are zero."""
        values = np.zeros((count, len(self.names)), np.uint8)
        values[rows] = self.values
        return Inputs(self.names, values)

    def column(self, name: str) -> Array:
        return self.values[:, self.names.index(name)]

    def select(self, names: tuple[str, ...]) -> Array:
        """The columns that a network was trained on, in its order."""
        if names == self.names:
            return self.values
        if unknown := [name for name in names if name not in self.names]:
            raise ModelError(
                f"the model's ranker reads {', '.join(map(repr, unknown))}, which this release"
                " does not measure; use the release that trained the model, or train it again"
            )
        return self.values.take([self.names.index(name) for name in names], axis=1)


def side_by_side(*tables: Inputs) -> Inputs:
    names = tuple(name for table in tables for name in table.names)
    if len(set(names)) < len(names):
        raise ValueError(f"two of the ranker's inputs have one name, among {names}")
    return Inputs(names, np.hstack([table.values for table in tables]))


def squashed(values: Array, half: float) -> Array:
    """From 0 towards 1, reaching 0.5 at `half`."""
    return values / (values + half)


def scaled_log_odds(chances: Array) -> Array:
    chances = np.clip(chances, 1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances)) / 12 + 0.5


def names_array(names: Sequence[str]) -> Array:
    """Names as bytes, since a model holds only arrays of numbers."""
    return np.frombuffer("\n".join(names).encode(), np.uint8)


def names_from(array: Array) -> tuple[str, ...]:
    return tuple(array.tobytes().decode().split("\n"))


# Models of format 1 store no names. These are their networks' inputs, and must never change.
_FORMAT_1_FIRST = (
    "promise", "votes of 3", "votes of 12", "votes", "best vote",
    "association sum", "association peak", "strongest association",
    "mentions in title", "mentions in abstract", "nested mentions", "abbreviated mentions",
    "first mention", "last mention", "nested in title", "preferred term", "spelled out",
    "several words", "mentions as concept", "mention precision", "mentions in training",
    "voters that mention", "voters that confirm", "precision among voters",
    "coverage in the text", "coverage in the title", "coverage in one sentence",
    "coverage of the preferred term", "sentences holding a whole term", "rarity of what is held",
    "repeats of the rarest stem", "stated age", "estimated age",
    *(f"heading measure {number}" for number in range(5)),
    "svm score", "svm log odds",
    "title words", "abstract words", "has age", "youngest age", "oldest age",
    "nearest similarity", "mean similarity", "neighbours' headings", "headings mentioned",
)  # fmt: skip
_FORMAT_1_CONTEXT = (
    "first log odds", "first estimate", "rank",
    "sum from companions", "peak from companions", "sum to companions", "peak to companions",
    "likely children", "likeliest parent", "likely descendants", "likeliest ancestor",
    "expected headings",
)  # fmt: skip


def format_1_names(count: int) -> tuple[str, ...]:
    """For a network with this many inputs: the first network's are the start of the second's."""
    commonest = tuple(f"common heading {number}" for number in range(16))
    return (_FORMAT_1_FIRST + _FORMAT_1_CONTEXT + commonest)[:count]
