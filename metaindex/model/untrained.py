"""The two methods that a heading can be given after training."""

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, keep_entries, under, with_data
from metaindex.methods.base import Rule
from metaindex.text import mentions
from metaindex.text.analyzer import texts_of
from metaindex.text.batch import Batch
from metaindex.text.dictionary import Dictionary
from metaindex.text.tokens import tokenize

# Each is the precision measured for such matches; docs/running/models.md has the method.
TITLE_SCORE, REPEATED_SCORE = 0.78, 0.59
LEAST_REPEATS = 3


class Blocked(Rule):
    name = "blocked"

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        return Matrix((len(batch), len(batch.vocabulary)), dtype=np.float32)


class NewTerms(Rule):
    """For headings newer than the model: a term in the title, or repeated in the abstract."""

    name = "new-terms"
    cutoff = 0.0

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        found, in_title, in_abstract = _matches(model, batch)
        scores = np.where(in_title > 0, TITLE_SCORE, REPEATED_SCORE).astype(np.float32)
        is_sure = (in_title > 0) | (in_abstract >= LEAST_REPEATS)
        return keep_entries(with_data(found, scores), is_sure)

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        found, in_title, in_abstract = _matches(model, batch)
        title, abstract = (int(n[found.indices == heading].sum()) for n in (in_title, in_abstract))
        return [
            f"Uses of its terms: {title} in the title and {abstract} in the abstract;"
            f" it takes 1 in the title or {LEAST_REPEATS} in the abstract"
        ]


def _matches(model: Arrays, batch: Batch) -> tuple[Matrix, Array, Array]:
    """The headings matched, and for each its uses in the title and in the abstract."""
    tokens = tokenize(texts_of(batch.citations))
    matches = Dictionary(under("dictionary", model)).find(tokens)
    found = mentions.summarize(matches, tokens, len(batch.vocabulary))
    fields = mentions.fields(found).astype(np.int32)
    in_abstract = fields[:, mentions.IN_ABSTRACT] + fields[:, mentions.ABBREVIATED]
    return found, fields[:, mentions.IN_TITLE], in_abstract
