"""Serves an index of format 1, in which "non" is a term apart from the word after it."""

from collections.abc import Sequence

from metaindex.search.engines import Engine, Hits
from metaindex.search.language.analysis import apart
from metaindex.search.query import tree
from metaindex.text.negation import NAMED_BY_NON


class Format1Engine:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def frequencies(self, terms: Sequence[tree.Term]) -> list[int]:
        return self._engine.frequencies([(field, apart((word,))[-1]) for field, word in terms])

    def search(self, queries: Sequence[tree.Query], limit: int) -> list[Hits]:
        return self._engine.search(list(map(tree.OnceEach(_rewritten), queries)), limit)

    def records(self, ids: Sequence[str]) -> dict[str, str]:
        return self._engine.records(ids)


def _rewritten(query: tree.Query, rewrite: tree.OnceEach[tree.Query]) -> tree.Query:
    match query:
        case tree.Phrase(field, words) if words[0] in NAMED_BY_NON:
            return tree.Ranked(
                tree.Every((query, tree.Without(tree.Phrase(field, ("non", *words))))), query
            )
        case tree.Phrase(field, words):
            return tree.Phrase(field, apart(words))
        case _:
            return tree.with_parts(query, rewrite)
