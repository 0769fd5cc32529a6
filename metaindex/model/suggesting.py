"""Turns input records into suggestions: one for each record, in order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from metaindex.formats.citations.record import Citation, to_batch
from metaindex.formats.results.suggestions import Heading, Suggestion
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.model.indexer import Indexer, Predictions
from metaindex.model.parallel import even_batches, map_in_order, worker_count

# Each batch has a fixed cost, and its size sets the memory in use.
RECORDS_AT_ONCE = 1_500


class Suggester:
    def __init__(self, indexer: Indexer, point: str = BALANCED) -> None:
        indexer.check_point(point)
        self.indexer, self.point = indexer, point
        self.batch_size = RECORDS_AT_ONCE

    def stream(self, records: Iterable[Citation], fork: bool = False) -> Iterator[Suggestion]:
        batches = even_batches(records, self.batch_size, worker_count(fork))
        return chain.from_iterable(map_in_order(self.suggest, batches, fork))

    def suggest(self, records: Sequence[Citation]) -> list[Suggestion]:
        """A bad record or a deletion notice keeps its place, with no headings."""
        usable = [record for record in records if _is_usable(record)]
        found = iter(self.for_citations(usable) if usable else ())
        return [next(found) if _is_usable(record) else Suggestion(record) for record in records]

    def for_citations(self, citations: Sequence[Citation]) -> Iterable[Suggestion]:
        predictions = self.indexer.predict(as_table(citations), self.point)
        return map(Suggestion, citations, self.headings_by_row(predictions))

    def headings_by_row(self, predictions: Predictions) -> list[list[Heading]]:
        _, numbers, scores, methods = predictions.in_order()
        uis, names = self.indexer.vocabulary.uis, self.indexer.vocabulary.names
        method_names = self.indexer.method_names
        columns = (np.asarray(column).tolist() for column in (numbers, scores, methods))
        headings = [
            Heading(uis[at], names[at], score, method_names[method], None, uis[at] in CHECK_TAGS)
            for at, score, method in zip(*columns, strict=True)
        ]
        return [headings[a:b] for a, b in pairwise(predictions.scores.indptr.tolist())]


def as_table(citations: Sequence[Citation]) -> pa.Table:
    return pa.Table.from_batches([to_batch(citations)])


def _is_usable(record: Citation) -> bool:
    return not (record.problem or record.deleted)
