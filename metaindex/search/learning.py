"""Learns clause weights from clause scores that were fetched once."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from metaindex.arrays import Array

RUN_DEPTH = 1000
# The values that line search tries for a weight, as multiples of the mean weight.
STEPS = (0, 0.125, 0.25, 0.5, 1, 2, 4, 8)
ROUNDS = 4
SMALLEST_GAIN = 2e-4
# The listwise fit pulls each weight towards one value, which keeps a clause that the topics
# never exercise in use.
PRIOR_WEIGHT, SHRINKAGE = 0.5, 0.004
LEAST_WEIGHT = 0.1


class Example(NamedTuple):
    """One topic's candidates."""

    scores: Array  # documents by clauses
    grades: Array
    relevant: int  # in the whole collection


class Fit(NamedTuple):
    weights: Array
    # MAP on the training topics, at the start and after each step.
    curve: list[float]


Learner = Callable[[Sequence[Example]], Fit]


def mean_average_precision(examples: Sequence[Example], weights: Array) -> float:
    return fmean(_average_precision(example, weights) for example in examples)


def _average_precision(example: Example, weights: Array) -> float:
    order = np.argsort(-(example.scores @ weights), kind="stable")[:RUN_DEPTH]
    ranks = np.flatnonzero(example.grades[order] > 0) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks)) / example.relevant


def line_search(examples: Sequence[Example]) -> Fit:
    """The paper's method: one weight at a time takes the value that gives the best MAP."""
    weights = np.ones(examples[0].scores.shape[1])
    curve = [mean_average_precision(examples, weights)]
    for _ in range(ROUNDS):
        before = curve[-1]
        for clause in range(len(weights)):
            best = curve[-1]
            for value in np.multiply(STEPS, weights.mean()):
                trial = weights.copy()
                trial[clause] = value
                if (score := mean_average_precision(examples, trial)) > best + SMALLEST_GAIN:
                    best, weights = score, trial
            curve.append(best)
        if curve[-1] == before:
            break
    return Fit(weights, curve)


def listwise(examples: Sequence[Example]) -> Fit:
    """ListNet (Cao et al. 2007), with shrinkage. Its smooth loss overfits less than MAP does."""
    usable = [(e.scores, e.grades / e.grades.sum()) for e in examples if e.grades.any()]

    def loss(weights: Array) -> tuple[float, Array]:
        away = weights - PRIOR_WEIGHT
        value, gradient = SHRINKAGE * away @ away, 2 * SHRINKAGE * away
        for scores, wanted in usable:
            totals = scores @ weights
            value += (logsumexp(totals) - wanted @ totals) / len(usable)
            gradient += (softmax(totals) - wanted) @ scores / len(usable)
        return float(value), gradient

    path = [np.full(examples[0].scores.shape[1], PRIOR_WEIGHT)]
    bounds = [(LEAST_WEIGHT, None)] * len(path[0])
    found = minimize(
        loss, path[0], jac=True, method="L-BFGS-B", bounds=bounds, callback=path.append
    )
    return Fit(found.x, [mean_average_precision(examples, weights) for weights in path])


def cross_validated(examples: Sequence[Example], learn: Learner, folds: int) -> float:
    """MAP with each topic ranked by weights that were learned without it."""
    scores = []
    for fold in range(folds):
        weights = learn([e for at, e in enumerate(examples) if at % folds != fold]).weights
        scores += [_average_precision(example, weights) for example in examples[fold::folds]]
    return fmean(scores)
