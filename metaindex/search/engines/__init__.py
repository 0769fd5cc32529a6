"""The search engines, behind one protocol."""

from collections.abc import Sequence
from typing import Protocol

from metaindex.search.query.tree import Query, Term

Hits = list[tuple[str, float]]


class Engine(Protocol):
    """One task's index, open for reading. It never changes."""

    def frequencies(self, terms: Sequence[Term]) -> list[int]:
        """How many documents have each term."""

    def search(self, queries: Sequence[Query], limit: int) -> list[Hits]:
        """For each query, the ids and scores of its best documents."""

    def records(self, ids: Sequence[str]) -> dict[str, str]:
        """The stored record of each id that the index has."""
