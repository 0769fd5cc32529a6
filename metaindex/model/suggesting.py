"""Turns input records into suggestions: one for each record, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Matrix
from metaindex.formats.citations.record import Citation, to_batch
from metaindex.formats.results.suggestions import Heading, Suggestion, Term
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.mesh.complete import CONCEPTS, TYPES
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.model.indexer import Indexer
from metaindex.model.parallel import even_batches, map_in_order, worker_count
from metaindex.model.predictions import Predictions, best_first

# Each batch has a fixed cost, and its size sets the memory in use.
RECORDS_AT_ONCE = 1_500


class Suggester:
    def __init__(self, indexer: Indexer, point: str = BALANCED) -> None:
        indexer.check_point(point)
        self.indexer, self.point = indexer, point
        self.batch_size = RECORDS_AT_ONCE

    def stream(self, records: Iterable[Citation], fork: bool = False) -> Iterator[Suggestion]:
        return self._stream(self.suggest, records, fork)

    def _stream(
        self, work: Callable[[list[Citation]], list[Suggestion]], records: Iterable[Citation],
        fork: bool,
    ) -> Iterator[Suggestion]:  # fmt: skip
        batches = even_batches(records, self.batch_size, worker_count(fork))
        return chain.from_iterable(map_in_order(work, batches, fork))

    def suggest(self, records: Sequence[Citation]) -> list[Suggestion]:
        """A bad record or a deletion notice keeps its place, with no headings."""
        usable = [record for record in records if _is_usable(record)]
        found = iter(self.for_citations(usable) if usable else ())
        return [next(found) if _is_usable(record) else self._empty(record) for record in records]

    def for_citations(self, citations: Sequence[Citation]) -> Iterable[Suggestion]:
        return self.suggestions(citations, self.indexer.predict(as_table(citations), self.point))

    def suggestions(self, citations: Sequence[Citation], found: Predictions) -> list[Suggestion]:
        headings = _runs(self._headings(found), found.scores)
        types, concepts = (
            self._terms(found, part) if self.indexer.completer else repeat(None)
            for part in (TYPES, CONCEPTS)
        )
        columns = citations, headings, repeat(None), repeat(()), types, concepts, found.flags
        return list(map(Suggestion, *columns))

    def _empty(self, record: Citation) -> Suggestion:
        terms = () if self.indexer.completer else None
        return Suggestion(record, publication_types=terms, supplementary_concepts=terms)

    def _headings(self, predictions: Predictions) -> list[Heading]:
        _, numbers, scores, methods = predictions.in_order()
        vocabulary, method_names = self.indexer.vocabulary, self.indexer.method_names
        uis = [vocabulary.uis[at] for at in numbers.tolist()]
        columns: list[Any] = [
            uis,
            [vocabulary.names[at] for at in numbers.tolist()],
            scores.tolist(),
            [method_names[at] for at in methods.tolist()],
            repeat(None),
            [ui in CHECK_TAGS for ui in uis],
        ]
        if completer := self.indexer.completer:
            *major, subheadings, is_starred = predictions.qualified()
            columns += [repeat(None) if each is None else each.tolist() for each in major]
            named = _named(completer.complete.subheadings, subheadings.indices)
            terms = list(map(Term, *named, subheadings.data.tolist(), is_starred.tolist()))
            columns.append(_runs(terms, subheadings))
        return list(map(Heading, *columns))

    def _terms(self, predictions: Predictions, part: str) -> list[list[Term]]:
        if part not in predictions.parts:
            return [[] for _ in predictions.scores.indptr[1:]]
        matrix, complete = predictions.parts[part], self.indexer.complete
        order = best_first(matrix)
        numbers, scores = matrix.indices[order], matrix.data[order].tolist()
        kinds = complete.kinds_of(numbers) if part == CONCEPTS else repeat("")
        named = _named(complete.table_of(part), numbers)
        return _runs(list(map(Term, *named, scores, repeat(False), kinds)), matrix)


def _named(table: pa.Table, rows: Array) -> tuple[list[str], list[str]]:
    """Equal strings are one object, which crosses between processes once."""
    distinct, places = np.unique(rows, return_inverse=True)
    uis, names = (
        np.array(table[name].take(distinct).to_pylist(), object) for name in ("ui", "name")
    )
    return uis[places].tolist(), names[places].tolist()


def _runs(items: list[Any], matrix: Matrix) -> list[list[Any]]:
    """An item for each entry of the matrix, cut into its rows."""
    return [items[a:b] for a, b in pairwise(matrix.indptr.tolist())]


def as_table(citations: Sequence[Citation]) -> pa.Table:
    return pa.Table.from_batches([to_batch(citations)])


def _is_usable(record: Citation) -> bool:
    return not (record.problem or record.deleted)
