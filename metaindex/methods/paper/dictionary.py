"""Dictionary lookup: a heading is assigned where one of its terms is the longest match."""

from dataclasses import dataclass

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, keep_entries, with_data
from metaindex.methods.base import Rule
from metaindex.text import mentions
from metaindex.text.batch import Batch
from metaindex.text.naming import matched_phrases


@dataclass
class DictionaryLookup(Rule):
    name = "dictionary"
    places = (mentions.IN_TITLE, mentions.IN_ABSTRACT)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        found = mentions.fields(batch.mentions)[:, self.places].max(axis=1) > 0
        return keep_entries(with_data(batch.mentions, found.astype(np.float32)), found)

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        return matched_phrases(batch, heading)


@dataclass
class TitleLookup(DictionaryLookup):
    name = "dictionary-title"
    places = (mentions.IN_TITLE,)  # type: ignore[assignment]
