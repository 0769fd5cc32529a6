"""Measures from counts. The same arithmetic serves NumPy arrays and Spark columns."""

from typing import Any

import numpy as np

from metaindex.arrays import Array

BETAS = {"f1": 1.0, "f2": 2.0, "f0.5": 0.5, "precision": 0.0}


def fraction(measure: str, tp: Any, fp: Any, positives: Any, citations: Any = 0) -> tuple[Any, Any]:
    """A measure's numerator and denominator. It is undefined where the denominator is zero."""
    if measure == "recall":
        return tp, positives
    if measure == "accuracy":
        return citations - fp - (positives - tp), citations
    weight = BETAS[measure] ** 2
    return (1 + weight) * tp, tp + fp + weight * positives


def ratio(numerator: Any, denominator: Any) -> Array:
    """Zero where the denominator is."""
    return np.asarray(numerator) / np.where(np.asarray(denominator) > 0, denominator, np.inf)


def measured(measure: str, tp: Any, fp: Any, positives: Any, citations: Any = 0) -> Array:
    return ratio(*fraction(measure, tp, fp, positives, citations))


def summary(tp: Array, fp: Array, positives: Array) -> dict[str, Array]:
    """Micro and macro measures of counts by heading, which is the last axis.

    Macro measures average over the headings with a positive. `macro_f` is their mean F;
    `macro_f_paper` is the harmonic mean of macro precision and macro recall, as the paper has it.
    """
    present = positives > 0
    totals = [counts.sum(axis=-1) for counts in (tp, fp, positives)]
    result = {}
    for name, measure in (("precision", "precision"), ("recall", "recall"), ("f", "f1")):
        result[f"micro_{name}"] = measured(measure, *totals)
        each = measured(measure, tp, fp, positives)
        result[f"macro_{name}"] = ratio((each * present).sum(axis=-1), present.sum(axis=-1))
    precision, recall = result["macro_precision"], result["macro_recall"]
    return result | {"macro_f_paper": ratio(2 * precision * recall, precision + recall)}
