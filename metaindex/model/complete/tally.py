"""Counts and measures for subheadings, major topics, publication types and concepts.

Each part is judged on the citations whose own indexing has that part.
"""

from typing import Any

import numpy as np

from metaindex.arrays import Array, Matrix, from_entries, keep_entries, row_numbers
from metaindex.mesh.complete import CONCEPTS, SUBHEADINGS, TYPES, CompleteVocabulary
from metaindex.mesh.publication_types import COMMON_TYPES
from metaindex.methods.complete.concepts import named_concepts
from metaindex.methods.complete.parts import units_of
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.complete.completer import Completer
from metaindex.model.predictions import Predictions
from metaindex.selection.calibration import binned_scores, calibration
from metaindex.selection.resampling import BUCKETS, Counts, interval, mean_f
from metaindex.text.batch import Batch

# The rival that concepts are compared with: assigning every one whose term is in the text.
DICTIONARY = "dictionary"


def tally_parts(
    completer: Completer, batch: Batch, predictions: Predictions, buckets: Array
) -> dict[str, Any]:
    counts = {}
    for part, (gold, is_labelled) in completer.complete.labels(batch.citations).items():
        if part not in predictions.parts:
            continue
        rows, units = np.flatnonzero(is_labelled), len(units_of(part, completer.complete))
        gold, own_buckets = gold[rows], buckets[rows]
        systems = {part: predictions.parts[part][rows]}
        if part == CONCEPTS:
            systems[DICTIONARY] = named_concepts(completer.at_work_on(batch)[1].concepts)[rows]
        counts[f"{part}:citations"] = np.bincount(own_buckets, minlength=BUCKETS)
        counts[f"{part}:gold"] = _by_bucket(gold, own_buckets, units)
        for name, assigned in systems.items():
            right = values_at(assigned, gold)
            counts[f"{name}:tp"] = _by_bucket(keep_entries(assigned, right), own_buckets, units)
            counts[f"{name}:fp"] = _by_bucket(keep_entries(assigned, ~right), own_buckets, units)
        counts[f"{part}:scores"] = binned_scores(predictions.chances[part][rows], gold)
    return counts


def summarize_parts(
    counts: dict[str, Any], parts: list[str], complete: CompleteVocabulary
) -> dict[str, dict[str, Any]]:
    """A part that none of the citations is labelled for is left out."""
    labelled = [part for part in parts if counts[f"{part}:citations"].any()]
    return {part: _summary(counts, part, complete) for part in labelled}


def _summary(counts: dict[str, Any], part: str, complete: CompleteVocabulary) -> dict[str, Any]:
    used = np.flatnonzero(counts[f"{part}:citations"])

    def system(name: str) -> Counts:
        return Counts(*(counts[key][used] for key in (f"{name}:tp", f"{name}:fp", f"{part}:gold")))

    def micro(own: Counts) -> dict[str, Any]:
        return {k: v for k, v in own.measures().items() if not k.startswith("macro")}

    own, units = system(part), units_of(part, complete).to_pylist()
    pooled = [matrix.astype(np.float32) for matrix in own.pooled()]
    summary = {
        "citations": int(counts[f"{part}:citations"].sum()),
        **micro(own),
        "interval": interval(lambda weights: mean_f(*(weights @ m for m in pooled)), len(used)),
        "calibration": calibration(counts[f"{part}:scores"]),
    }
    if part in (SUBHEADINGS, TYPES):
        each = [unit | micro(own.columns(np.array([at]))) for at, unit in enumerate(units)]
        summary["each"] = [row for row in each if row["positives"] or row["fp"]]
    if part == TYPES:
        common = np.flatnonzero([unit["name"] in COMMON_TYPES for unit in units])
        summary["twelve_common"] = micro(own.columns(common))
    if part == CONCEPTS:
        summary["every_dictionary_match"] = micro(system(DICTIONARY))
    return summary


def _by_bucket(matrix: Matrix, buckets: Array, units: int) -> Matrix:
    rows, ones = buckets[row_numbers(matrix.indptr)], np.ones(matrix.nnz, np.int32)
    return from_entries(ones, rows, matrix.indices % units, (BUCKETS, units))
