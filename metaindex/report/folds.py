"""What the report shows of cross-validation, worked out from a model's `fold_counts`."""

import base64
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array
from metaindex.model.indexer import Indexer
from metaindex.selection.measures import fraction, measured, summary

COLUMNS = ("ui", "method", "fold", "tp", "fp", "positives", "citations")
# A value from 0 to 1 is stored as one byte, in hundredths.
STEPS, MISSING = 100, 255


class Folds:
    """`counts` has a row of COLUMNS[3:] for each tried (mapping row, method) and each fold."""

    def __init__(self, indexer: Indexer, fold_counts: pa.Table) -> None:
        self.indexer, settings = indexer, indexer.manifest["settings"]
        self.count, self.measure = settings["repeats"] * settings["folds"], settings["measure"]
        self.repeats = settings["repeats"]
        names = indexer.method_names
        rows, methods = (
            np.asarray(pc.fill_null(pc.index_in(fold_counts[column], values), -1), np.int64)
            for column, values in (("ui", indexer.mapping["ui"]), ("method", pa.array(names)))
        )
        kept = (rows >= 0) & (methods >= 0)
        pairs, at = np.unique((rows * len(names) + methods)[kept], return_inverse=True)
        self.rows, self.methods = np.divmod(pairs, len(names))
        self.counts = np.zeros((4, len(pairs), self.count), np.int32)
        folds = np.asarray(fold_counts["fold"])[kept]
        for own, column in zip(self.counts, COLUMNS[3:], strict=True):
            own[at, folds] = np.asarray(fold_counts[column])[kept]

    def of(self, method: Array | int) -> Array:
        """True and false positives and positives, by mapping row and fold. One method a row."""
        is_own = self.methods == np.broadcast_to(method, len(self.indexer.mapping))[self.rows]
        counts = np.zeros((3, len(self.indexer.mapping), self.count), np.int64)
        counts[:, self.rows[is_own]] = self.counts[:3, is_own]
        return counts

    def packed(self) -> dict[str, Any]:
        """For the page: for each pair its method, precision, recall, mean and folds, as bytes."""
        by_fold = _divided(*fraction(self.measure, *self.counts))
        by_fold[self.counts[3] == 0] = np.nan
        tried = np.isfinite(by_fold).sum(axis=1)
        totals = self.counts.sum(axis=2)
        pooled = [_divided(*fraction(measure, *totals)) for measure in ("precision", "recall")]
        values = np.column_stack([*pooled, _divided(np.nansum(by_fold, axis=1), tried), by_fold])
        steps = np.nan_to_num(np.round(values * STEPS), nan=MISSING)
        records = np.column_stack([self.methods, steps]).astype(np.uint8)
        return {
            "folds": self.count,
            "pairs": np.bincount(self.rows, minlength=len(self.indexer.mapping)).tolist(),
            "records": base64.b64encode(records.tobytes()).decode(),
        }


def pooled_measures(counts: Array) -> dict[str, float]:
    """The measures of what `Folds.of` gives, or of some of its rows, over all folds."""
    tp, fp, positives = counts.sum(axis=2)
    totals = {"tp": int(tp.sum()), "fp": int(fp.sum()), "positives": int(positives.sum())}
    return totals | {name: float(value) for name, value in summary(tp, fp, positives).items()}


def fold_range(measure: str, counts: Array) -> list[float]:
    """The lowest and the highest fold of a micro measure."""
    by_fold = measured(measure, *counts.sum(axis=1))
    return [float(by_fold.min()), float(by_fold.max())]


def _divided(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)
