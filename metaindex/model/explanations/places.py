"""Where in a citation each heading was found, and by which of MTI's two paths."""

from typing import Any

import numpy as np

from metaindex.arrays import Arrays, Matrix, pattern, under, unpack, with_data
from metaindex.formats.results.suggestions import Explanation, Similar
from metaindex.methods.neighbours import NeighbourIndex, Neighbours
from metaindex.model.indexer import Indexer
from metaindex.text import mentions
from metaindex.text.batch import Batch

TITLE, ABSTRACT, RELATED = 1, 2, 4
NEIGHBOURS, SIMILAR_SHOWN = 10, 3
# The methods that find related citations, and where each leaves them in a batch's notes.
SEARCHERS = {"candidates": "neighbours", "baseline": "baseline"}

# By the sum of the flags above.
PLACES = [
    Explanation(
        in_title=bool(flags & TITLE),
        in_abstract=bool(flags & ABSTRACT),
        concept_path=bool(flags & (TITLE | ABSTRACT)),
        related_path=bool(flags & RELATED),
    )
    for flags in range(8)
]


def find_places(indexer: Indexer, batch: Batch) -> Matrix:
    """Citations by headings, with positions in PLACES. The batch has been scored."""
    fields = mentions.fields(batch.mentions)
    concept_in_title = fields[:, mentions.FLAGS] & mentions.CONCEPT_IN_TITLE > 0
    in_title = (fields[:, mentions.IN_TITLE] > 0) | concept_in_title
    in_abstract = fields[:, mentions.IN_ABSTRACT] > 0
    in_abstract |= fields[:, mentions.AS_CONCEPT] > concept_in_title
    places = with_data(batch.mentions, (TITLE * in_title + ABSTRACT * in_abstract).astype(np.uint8))
    if not (search := _search(indexer, batch)):
        return places
    model, nearest = search
    labels: Any = unpack("labels", model)
    voters = nearest.matrix(np.ones(nearest.rows.shape), labels.shape[0])
    return places + RELATED * pattern(Matrix(voters @ labels), np.uint8)


def similar_citations(indexer: Indexer, batch: Batch, heading: int) -> list[Similar]:
    """The nearest that have the heading, for a scored batch of one."""
    if not (search := _search(indexer, batch)):
        return []
    model, nearest = search
    rows = nearest.having(unpack("labels", model), heading)[:SIMILAR_SHOWN]
    return list(map(Similar, NeighbourIndex(under("index", model)).pmids(rows)))


def _search(indexer: Indexer, batch: Batch) -> tuple[Arrays, Neighbours] | None:
    """The model of the method that looked for related citations, and the nearest that it found."""
    for method, note in SEARCHERS.items():
        if note in batch.notes:
            return indexer.parts[method][0], batch.notes[note].nearest(NEIGHBOURS)
    return None
