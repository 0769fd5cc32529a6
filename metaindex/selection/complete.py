"""Fold counts and the choice of method for each subheading and publication type."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array, Matrix, row_numbers
from metaindex.mesh.complete import CompleteVocabulary
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.complete.learning import cutoffs_of, held_out, reachable
from metaindex.methods.complete.parts import NETWORK, RIVALS, rivals_pass, units_of
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.methods.ranker.pairs import values_at
from metaindex.selection.counting import SCHEMA
from metaindex.selection.mapping import choose_methods
from metaindex.selection.measures import measured
from metaindex.selection.settings import Settings


def count_part(part: str, corpus: FoldedCorpus) -> pa.Table:
    """Counts in `counting.SCHEMA`. Those of a subheading are of its pairs with any heading."""
    rows, scores, plain, labels = held_out(part, corpus)
    uis, folds = units_of(part, corpus.batch.complete)["ui"], corpus.parts[0][rows].astype(int)

    def tally(matrix: Matrix, counted: Array) -> Array:
        cells = matrix.indices % len(uis) * corpus.folds + folds[row_numbers(matrix.indptr)]
        return np.bincount(cells[counted], minlength=len(uis) * corpus.folds)

    passing = rivals_pass(scores.data, plain.data, cutoffs_of(part, corpus))
    passing &= reachable(part, corpus, rows, scores, BALANCED)
    right, positives = values_at(scores, labels), tally(labels, labels.data)
    units, fold = np.divmod(np.arange(len(positives), dtype=np.int32), corpus.folds)
    citations, tables = np.bincount(folds, minlength=corpus.folds)[fold], []
    for name, assigned in zip(RIVALS, passing, strict=True):
        shared = assigned & passing[RIVALS.index(NETWORK)]
        counts = [
            tally(scores, own & kind) for own in (assigned, shared) for kind in (right, ~right)
        ]
        columns = [
            uis.take(units),
            pa.repeat(name, len(units)),
            fold,
            citations,
            positives,
            *counts,
        ]
        tables.append(pa.table(columns, SCHEMA.names).filter(positives + counts[1] > 0))
    return pa.concat_tables(tables)


def split_totals(totals: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The totals of main headings, and those of the second stage."""
    is_second = pc.is_in(totals["method"], pa.array(RIVALS))
    return totals.filter(pc.invert(is_second)), totals.filter(is_second)


def choose_for_parts(
    totals: pa.Table, parts: Sequence[str], complete: CompleteVocabulary, settings: Settings
) -> tuple[pa.Table, dict[str, dict[str, float]]]:
    """Rows of `mapping.SCHEMA` with their `part`, and each part's cross-validated measures."""
    tables, summary = [], {}
    for part in parts:
        units = units_of(part, complete)
        own = totals.filter(pc.is_in(totals["ui"], units["ui"].combine_chunks()))
        numbers, positives = np.arange(len(units)), np.zeros(len(units), np.int64)
        unit = np.asarray(pc.index_in(own["ui"], units["ui"].combine_chunks()))
        positives[unit] = own["positives"]
        mapping = choose_methods(
            own, dict.fromkeys(RIVALS, numbers), Vocabulary(units), numbers, positives,
            settings.model_copy(update={"default": NETWORK}),
        )  # fmt: skip
        tables.append(mapping.append_column("part", pa.repeat(part, len(mapping))))
        chosen = own.filter(pc.equal(own["method"], mapping["method"].take(unit)))
        counts = [np.asarray(chosen[name]).sum() for name in ("tp", "fp")] + [positives.sum()]
        summary[part] = {
            f"micro_{name.rstrip('1')}": float(measured(name, *counts))
            for name in ("precision", "recall", "f1")
        }
    return pa.concat_tables(tables), summary
