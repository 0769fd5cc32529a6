"""Tunes a preset's weights on judged topics."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from metaindex.errors import InputError
from metaindex.formats.search.trec import Grades
from metaindex.progress import step
from metaindex.search.patient import Patient
from metaindex.search.presets import DEFAULT, Preset
from metaindex.search.query.plan import Plan
from metaindex.search.ranking import learning
from metaindex.search.searcher import Searcher, TaskIndex

CANDIDATES = 2_000
FOLDS = 5
LINE_SEARCH, LOGISTIC = "line-search", "logistic"
LEARNERS = {LINE_SEARCH: learning.line_search, LOGISTIC: learning.logistic}


@dataclass(frozen=True)
class Tuning:
    preset: str
    task: str
    method: str
    topics: int
    weights: dict[str, float]
    curve: list[float]
    # None where there are too few topics.
    cross_validated_map: float | None


def tune(
    searcher: Searcher,
    preset: Preset,
    patients: Mapping[str, Patient],
    grades: Grades,
    method: str | None = None,
) -> Tuning:
    """Starts from equal weights, so the result owes nothing to the weights that are shipped."""
    method = method or (LOGISTIC if preset.name == DEFAULT else LINE_SEARCH)
    index = searcher.index(preset.task)
    examples, names = [], []
    with step("Scoring clauses", len(patients)) as advance:
        for done, (topic, patient) in enumerate(patients.items()):
            advance(done)
            judged = grades.get(topic, {})
            if index.holding(d for d, grade in judged.items() if grade > 0):
                plan = preset.plan(searcher.expand(patient, preset))
                names = list(plan.clauses)
                examples.append(candidates(index, plan, judged)[1])
    if not any((example.grades > 0).any() for example in examples):
        raise InputError(f"no topic finds a relevant document among the index's {preset.task}")
    # The products are small, so threads would only wait on each other.
    with step("Learning weights"), threadpool_limits(1):
        learn = LEARNERS[method]
        fit = learn(examples)
        held_out = (
            learning.cross_validated(examples, learn, FOLDS) if len(examples) >= FOLDS else None
        )
    weights = dict(zip(names, np.round(fit.weights, 3).tolist(), strict=True))
    return Tuning(preset.name, preset.task, method, len(examples), weights, fit.curve, held_out)


def candidates(
    index: TaskIndex, plan: Plan, judged: Mapping[str, int]
) -> tuple[list[str], learning.Example]:
    """The best documents under equal weights, with their grades and each clause's score."""
    (hits,) = index.search([plan.weighted(dict.fromkeys(plan.clauses, 1.0))], CANDIDATES)
    ids = sorted((identifier for identifier, _ in hits), reverse=True)
    grades = np.array([judged.get(identifier, -1) for identifier in ids])
    relevant = index.holding(d for d, grade in judged.items() if grade > 0)
    scores = index.clause_scores(list(plan.clauses.values()), ids)
    return ids, learning.Example(scores, grades, len(relevant))
