"""MeSH's hierarchy. A heading may sit in several places, and Female and Male sit in none."""

from functools import cached_property

import numpy as np

from metaindex.arrays import Array, Matrix, from_entries
from metaindex.mesh.vocabulary import Vocabulary

BRANCHES = {
    "A": "Anatomy",
    "B": "Organisms",
    "C": "Diseases",
    "D": "Chemicals and drugs",
    "E": "Techniques and equipment",
    "F": "Psychiatry and psychology",
    "G": "Phenomena and processes",
    "H": "Disciplines and occupations",
    "I": "Anthropology, education, sociology",
    "J": "Technology, industry, agriculture",
    "K": "Humanities",
    "L": "Information science",
    "M": "Named groups",
    "N": "Health care",
    "Z": "Geographicals",
}


class Tree:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.places: list[list[str]] = vocabulary.descriptors["tree_numbers"].to_pylist()
        self._owners = {place: h for h, places in enumerate(self.places) for place in places}

    @cached_property
    def depths(self) -> Array:
        """The level of each heading's deepest place, from 1; 0 for a heading with no place."""
        return np.array([max((p.count(".") + 1 for p in ps), default=0) for ps in self.places])

    @cached_property
    def categories(self) -> Array:
        """For each heading, a number for the top of its first place, such as C04."""
        tops = [places[0][:3] if places else "" for places in self.places]
        return np.unique(tops, return_inverse=True)[1].astype(np.int32)

    @cached_property
    def parents(self) -> Matrix:
        """Headings by their parents."""
        return self._links([(h, place.rpartition(".")[0]) for place, h in self._owners.items()])

    @cached_property
    def lineage(self) -> Matrix:
        """Headings by themselves and all the headings above any of their places."""
        above = [
            (heading, place.rsplit(".", levels)[0])
            for place, heading in self._owners.items()
            for levels in range(1, place.count(".") + 1)
        ]
        size = len(self.places)
        own = from_entries(np.ones(size, bool), np.arange(size), np.arange(size), (size, size))
        return self._links(above) + own

    def in_branch(self, letter: str) -> Array:
        return np.array([any(p.startswith(letter) for p in ps) for ps in self.places], bool)

    def _links(self, links: list[tuple[int, str]]) -> Matrix:
        pairs = [(heading, self._owners[to]) for heading, to in links if to in self._owners]
        rows, columns = np.array(pairs, np.int32).reshape(-1, 2).T
        size = len(self.places)
        return from_entries(np.ones(len(rows), bool), rows, columns, (size, size))
