"""Scores runs as NIST does: trec_eval's measures through ir-measures, and inferred nDCG."""

import math
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from metaindex.errors import InputError
from metaindex.formats.search.trec import Qrels, Run, read_qrels, read_run
from metaindex.progress import note
from metaindex.search.extra import require

DEPTH = 100
INFERRED_NDCG = "infNDCG"
# Our names for the measures, and ir-measures' own.
MEASURES = {"nDCG@100": "nDCG@100", "P@10": "P@10", "R-prec": "Rprec", "MAP": "AP"}


@dataclass(frozen=True)
class Judgments:
    plain: Qrels
    sampled: Qrels | None = None

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "Judgments":
        """Takes plain judgments, sampled ones, or one file of each."""
        files = list(map(read_qrels, paths))
        plain, sampled = [q for q in files if not q.strata], [q for q in files if q.strata]
        if len(plain) > 1 or len(sampled) > 1:
            names = ", ".join(map(str, paths))
            raise InputError(f"{names}: give at most one plain and one sampled file of judgments")
        return cls((plain or sampled)[0], sampled[0] if sampled else None)

    def documents(self) -> set[str]:
        files = filter(None, (self.plain, self.sampled))
        return {name for qrels in files for grades in qrels.grades.values() for name in grades}

    def judged_part(self, run: Run) -> Run:
        """The run without the documents that nobody judged for their topic."""
        judged = self.plain.judged()
        return {t: within({t: found}, judged.get(t, ()))[t] for t, found in run.items()}

    def within(self, collection: Container[str]) -> "Judgments":
        """A topic that is left with nothing relevant is dropped, since no run could score on it."""

        def cut(qrels: Qrels) -> Qrels:
            topics = within(qrels.grades, collection).items()
            return qrels._replace(
                grades={t: g for t, g in topics if max(g.values(), default=0) > 0}
            )

        return Judgments(cut(self.plain), self.sampled and cut(self.sampled))


def within(by_topic: dict[str, dict], collection: Container[str]) -> dict[str, dict]:
    """Removes from a run, or from grades, the documents that a collection lacks."""
    return {
        topic: {document: value for document, value in values.items() if document in collection}
        for topic, values in by_topic.items()
    }


@dataclass(frozen=True)
class Evaluation:
    name: str
    # By measure and then by topic.
    scores: dict[str, dict[str, float]]
    # Judged topics that the run lacks. They count as zero.
    missing: list[str]

    @property
    def means(self) -> dict[str, float]:
        return {measure: fmean(topics.values()) for measure, topics in self.scores.items()}


def evaluate_files(
    runs: Sequence[Path],
    qrels: Sequence[Path],
    holding: Callable[[set[str]], set[str]] | None = None,
    judged_only: bool = False,
) -> list[Evaluation]:
    """`holding` tells which documents a collection has. All others are then left out."""
    judgments = Judgments.read(qrels)
    tagged = list(map(read_run, runs))
    if holding:
        ranked = {document for _, run in tagged for scores in run.values() for document in scores}
        held = holding(ranked | judgments.documents())
        judgments, tagged = judgments.within(held), [(t, within(run, held)) for t, run in tagged]
    if judged_only:
        tagged = [(tag, judgments.judged_part(run)) for tag, run in tagged]
    tags = Counter(tag for tag, _ in tagged)
    evaluations = []
    for path, (tag, run) in zip(runs, tagged, strict=True):
        evaluations.append(evaluate(tag if tags[tag] == 1 else str(path), run, judgments))
        if missing := evaluations[-1].missing:
            note(f"{path}: no results for topics {', '.join(missing)}, which count as zero")
    return evaluations


def evaluate(name: str, run: Run, judgments: Judgments) -> Evaluation:
    ir_measures = require("ir_measures")
    grades = {topic: judged for topic, judged in judgments.plain.judged().items() if judged}
    topics = sorted(grades, key=lambda topic: (len(topic), topic))
    if run.keys().isdisjoint(topics):
        raise InputError(f"{name}: none of the run's topics has judgments")
    scores = {}
    if (sample := judgments.sampled) and sample.grades:
        scores[INFERRED_NDCG] = {
            topic: inferred_ndcg(run.get(topic, {}), sample.grades[topic], sample.strata[topic])
            for topic in sorted(sample.grades, key=lambda topic: (len(topic), topic))
        }
    scores |= {measure: dict.fromkeys(topics, 0.0) for measure in MEASURES}
    names = {ir_measures.parse_measure(theirs): ours for ours, theirs in MEASURES.items()}
    answered = {topic: run[topic] for topic in topics if run.get(topic)}
    for result in ir_measures.iter_calc(list(names), grades, answered):
        scores[names[result.measure]][result.query_id] = result.value
    return Evaluation(name, scores, [topic for topic in topics if topic not in answered])


def inferred_ndcg(
    scores: dict[str, float], grades: dict[str, int], strata: dict[str, str]
) -> float:
    """Yilmaz, Kanoulas and Aslam's estimate (2008), as NIST's sample_eval computes it."""
    ranking = sorted(scores, key=lambda document: (scores[document], document), reverse=True)
    gains: Counter[str] = Counter()
    pooled: Counter[str] = Counter()
    judged: Counter[str] = Counter()
    for rank, document in enumerate(ranking[:DEPTH], 1):
        if document in grades:
            stratum, grade = strata[document], grades[document]
            pooled[stratum] += 1
            judged[stratum] += grade >= 0
            gains[stratum] += max(grade, 0) / math.log2(rank + 1)  # type: ignore[assignment]
    gain = sum(gains[stratum] * pooled[stratum] / count for stratum, count in (+judged).items())
    ideal = _ideal_gain(grades, strata)
    return gain / ideal if ideal else 0.0


def _ideal_gain(grades: dict[str, int], strata: dict[str, str]) -> float:
    pooled = Counter(strata[document] for document in grades)
    judged = Counter(strata[document] for document, grade in grades.items() if grade >= 0)
    found = Counter((grade, strata[document]) for document, grade in grades.items() if grade > 0)
    ideal, first = 0.0, 1
    for level in sorted({grade for grade, _ in found}, reverse=True):
        estimate = sum(found[level, s] * pooled[s] / count for s, count in judged.items())
        after = first + int(estimate + 0.5)
        # NIST's tool counts one document of a grade that starts past the depth. Official scores
        # include that term, so it is kept.
        ranks = range(first, min(after, max(first, DEPTH) + 1))
        ideal += sum(level / math.log2(rank + 1) for rank in ranks)
        first = after
    return ideal
