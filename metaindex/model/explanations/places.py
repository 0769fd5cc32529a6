"""Where in a citation each heading was found, and by which of MTI's two paths."""

from typing import Any

import numpy as np

from metaindex.arrays import Matrix, pattern, unpack, with_data
from metaindex.formats.results.suggestions import Explanation
from metaindex.model.indexer import Indexer
from metaindex.text import mentions
from metaindex.text.batch import Batch

TITLE, ABSTRACT, RELATED = 1, 2, 4
NEIGHBOURS = 10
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
    for method, note in SEARCHERS.items():
        if note in batch.notes:
            labels: Any = unpack("labels", indexer.parts[method][0])
            nearest = batch.notes[note].nearest(NEIGHBOURS)
            voters = nearest.matrix(np.ones(nearest.rows.shape), labels.shape[0])
            return places + RELATED * pattern(Matrix(voters @ labels), np.uint8)
    return places
