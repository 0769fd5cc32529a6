"""Turns input records into suggestions: one for each record, in order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa

from metaindex.formats.citations import Citation, to_batch
from metaindex.formats.suggestions import Heading, Suggestion
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.methods.operating_points import BALANCED
from metaindex.model.indexer import Indexer, Predictions
from metaindex.model.parallel import map_in_order

# Small enough to keep every core busy on a library of a few thousand records.
RECORDS_AT_ONCE = 500


class Suggester:
    def __init__(self, indexer: Indexer, point: str = BALANCED) -> None:
        indexer.check_point(point)
        self.indexer, self.point = indexer, point
        # The records' own headings that the vocabulary lacks, where those were looked at.
        self.unknown: Counter[str] = Counter()

    def stream(
        self, records: Iterable[Citation], size: int = RECORDS_AT_ONCE
    ) -> Iterator[Suggestion]:
        remaining = iter(records)
        chunks = iter(lambda: list(islice(remaining, size)), [])
        return chain.from_iterable(map_in_order(self.suggest, chunks))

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
