"""Learns clause weights from clause scores that were fetched once."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from metaindex.arrays import Array

RUN_DEPTH = 1000
# The values that line search tries for a weight, as multiples of the mean weight.
STEPS = (0, 0.125, 0.25, 0.5, 1, 2, 4, 8)
ROUNDS = 4
SMALLEST_GAIN = 2e-4
# The logistic fit pulls each weight towards one value, which keeps a clause that the topics
# never exercise in use.
PRIOR_WEIGHT, SHRINKAGE = 0.5, 0.003
LEAST_WEIGHT = 0.1
TOP, PASSES = 300, 2
# A partly relevant document counts as so much of a relevant one. One that nobody judged is nearly
# left out: to learn that it is wrong is to learn which documents other systems returned.
PARTLY_RELEVANT, UNJUDGED_WEIGHT = 0.6, 0.01


class Example(NamedTuple):
    """One topic's candidates."""

    scores: Array  # documents by clauses
    grades: Array  # -1 where there is no judgment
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


def logistic(examples: Sequence[Example]) -> Fit:
    """Logistic regression on the top of each ranking. Its smooth loss overfits less than MAP."""
    path = [np.full(examples[0].scores.shape[1], PRIOR_WEIGHT)]
    # The weights decide what is at the top, so the fit is repeated.
    for _ in range(PASSES):
        tops = [(e, np.argsort(-(e.scores @ path[-1]), kind="stable")[:TOP]) for e in examples]
        path += _regression([Example(e.scores[top], e.grades[top], 0) for e, top in tops], path[-1])
    return Fit(path[-1], [mean_average_precision(examples, weights) for weights in path])


def _regression(examples: Sequence[Example], start: Array) -> list[Array]:
    """The weights after each iteration. Each topic has an intercept, for its ease."""
    scores = np.vstack([e.scores - e.scores.sum(0) / max(len(e.scores), 1) for e in examples])
    grades = np.concatenate([e.grades for e in examples])
    wanted = np.where(grades >= max(grades.max(), 1), 1, PARTLY_RELEVANT * (grades > 0))
    shares = np.where(grades < 0, UNJUDGED_WEIGHT, 1)
    shares /= shares.sum()
    topics = np.repeat(np.arange(len(examples)), [len(e.grades) for e in examples])
    clauses, path = len(start), []

    def loss(values: Array) -> tuple[float, Array]:
        away = values[:clauses] - PRIOR_WEIGHT
        odds = scores @ values[:clauses] + values[clauses:][topics]
        errors = (expit(odds) - wanted) * shares
        value = shares @ (np.logaddexp(0, odds) - wanted * odds) + SHRINKAGE * away @ away
        by_topic = np.bincount(topics, errors, len(examples))
        return float(value), np.concatenate([errors @ scores + 2 * SHRINKAGE * away, by_topic])

    minimize(
        loss,
        np.concatenate([start, np.zeros(len(examples))]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(LEAST_WEIGHT, None)] * clauses + [(None, None)] * len(examples),
        callback=lambda values: path.append(values[:clauses].copy()),
        options={"ftol": 1e-7},
    )
    return path


def cross_validated(examples: Sequence[Example], learn: Learner, folds: int) -> float:
    """MAP with each topic ranked by weights that were learned without it."""
    scores = []
    for fold in range(folds):
        weights = learn([e for at, e in enumerate(examples) if at % folds != fold]).weights
        scores += [_average_precision(example, weights) for example in examples[fold::folds]]
    return fmean(scores)
