"""Predictions made elsewhere, such as MTI's, as a method."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    keep_entries,
    lookup,
    offsets,
    pack,
    row_numbers,
    unpack,
)
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.base import Rule
from metaindex.methods.corpus import FoldedCorpus
from metaindex.text.batch import Batch
from metaindex.text.tokens import keys_of

# A listed heading is assigned whatever its score, so none may be stored as zero.
LEAST_SCORE = 1e-6


class Imported(Rule):
    """A citation that the import does not cover gets the headings of the fallback method."""

    cutoff = 0.0

    def __init__(self, name: str, fallback: str) -> None:
        self.name, self.fallback = name, fallback
        self.inputs = (fallback,)

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        return corpus.store.results(import_group(self.name))[0]

    def covers(self, model: Arrays, batch: Batch) -> Array:
        return _rows_of(model, batch) >= 0

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        rows, others = _rows_of(model, batch), batch.assigned[self.fallback]
        # The last row is empty, and so answers for -1.
        listed = unpack("predictions", model)[rows]
        return listed + keep_entries(others, (rows < 0)[row_numbers(others.indptr)])

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        if not self.covers(model, batch)[0]:
            return [f"The imported predictions lack this citation, so {self.fallback} stands in"]
        is_listed = heading in batch.assigned[self.name].indices
        return [f"The imported predictions {'list' if is_listed else 'do not list'} it"]


def import_group(name: str) -> str:
    return f"imports/{name}"


def index_predictions(
    batches: Iterable[pa.RecordBatch], vocabulary: Vocabulary
) -> tuple[Arrays, Counter[str]]:
    """An `Imported` model from (pmid, heading, score) rows, and the headings not in MeSH.

    Scores over 1, such as MTI's, are divided by the citation's highest.
    """
    unknown: Counter[str] = Counter()
    parts = [(np.empty(0, np.uint64), np.empty(0, int), np.empty(0))]
    for batch in batches:
        names = batch["heading"].to_pylist()
        numbers = {name: vocabulary.find(name or "") for name in set(names)}
        unknown.update(name for name in names if name and numbers[name] is None)
        found = np.array([-1 if numbers[name] is None else numbers[name] for name in names], int)
        parts.append((keys_of(batch["pmid"].to_pylist()), found, batch["score"].to_numpy()))
    pmid_keys, headings, scores = map(np.concatenate, zip(*parts, strict=True))
    keys, rows = np.unique(pmid_keys, return_inverse=True)
    order = np.argsort(-scores, kind="stable")
    order = order[headings[order] >= 0]
    order = order[np.unique(rows[order] * len(vocabulary) + headings[order], return_index=True)[1]]
    rows, scores = rows[order], scores[order]
    highest = np.ones(len(keys))
    np.maximum.at(highest, rows, scores)
    scaled = np.maximum(scores / highest[rows], LEAST_SCORE).astype(np.float32)
    bounds = offsets(np.bincount(rows, minlength=len(keys) + 1))
    matrix = csr(scaled, headings[order], bounds, len(vocabulary))
    return pack("predictions", matrix) | {"keys": keys}, unknown


def _rows_of(model: Arrays, batch: Batch) -> Array:
    return lookup(model["keys"], batch.pmid_keys())
