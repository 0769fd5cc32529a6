"""Cross-validates search's default on the 55 judged topics, and fits what is shipped.

python benchmarks/search/training.py FOLDER [--write]   with an index from `search.py index`

Each kind of cancer stays in one fold, and both the clause weights and the words of "clinical focus"
are fitted without it. --write replaces the files in metaindex/search/weights; index again then.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import SETS, judged, print_scores
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from metaindex.arrays import Array
from metaindex.formats.search.documents import ABSTRACTS, TASKS
from metaindex.formats.search.trec import Run
from metaindex.search.evaluation.measures import Judgments
from metaindex.search.language.analysis import Analysis
from metaindex.search.patient import Patient, read_patients
from metaindex.search.presets import DEFAULT, SHIPPED, Preset, find_presets, write_weights
from metaindex.search.query.default import FOCUS, FOCUS_ON_TOPIC, ON_TOPIC
from metaindex.search.query.tree import NOTHING
from metaindex.search.ranking import focus
from metaindex.search.ranking.learning import TOP, Example, logistic
from metaindex.search.ranking.tuning import candidates
from metaindex.search.searcher import Searcher

sys.path.insert(0, str(Path(__file__).parents[1]))
from common import DATA

# The last fold takes the rest.
FOLDS = (
    "melanoma|basal cell",
    "lung|non-small|head and neck",
    "pancrea|cholangio|ampullary",
    "colo|gastr|esophag",
    "breast|prostate|cervical",
    "",
)
# The clauses that say what kind of study a document is, and not whether it is on the topic.
KIND_OF_STUDY = (FOCUS, FOCUS_ON_TOPIC, "targeted drug/title")
# A word is general if three topics in four have it at this share of its mean rate, or more.
EVENNESS, LEAST_RATE = 0.3, 0.003
PENALTY, UNPENALISED, SPREAD = 20, 30, 0.2
LAST = 1000


class Topic(NamedTuple):
    year: str
    number: str
    fold: int
    ids: list[str]
    example: Example
    # What the clauses that are not learned add to each document.
    fixed: Array
    # The patient's own disease and genes.
    words: set[str]


def read_topic(
    searcher: Searcher,
    preset: Preset,
    year: str,
    judgments: Judgments,
    number: str,
    patient: Patient,
) -> tuple[list[str], Topic]:
    """Leaves focus out, so that nothing depends on the shipped model."""
    expansion, index = searcher.expand(patient, preset), searcher.index(preset.task)
    plan = preset.plan(expansion)
    if FOCUS in plan.clauses:
        plan.clauses.update({FOCUS: NOTHING, FOCUS_ON_TOPIC: NOTHING})
    ids, example = candidates(index, plan, judgments.plain.grades[number])
    others = index.clause_scores([plan.contradicting, *plan.fixed.values()], ids)
    fixed = others[:, 1:].sum(1) - LAST * others[:, 0]
    words = set(chain(expansion.disease.name, *(m.names[0] for m in expansion.markers)))
    fold = next(at for at, kind in enumerate(FOLDS) if re.search(kind, patient.disease, re.I))
    return list(plan.clauses), Topic(year, number, fold, ids, example, fixed, words)


class Words:
    def __init__(self, searcher: Searcher, topics: Sequence[Topic], clauses: list[str]) -> None:
        ids = sorted({identifier for topic in topics for identifier in topic.ids})
        documents = searcher.index(ABSTRACTS).documents(ids)
        terms = Analysis([text for d in documents for text in (d.title, d.text)]).joined()
        counter = CountVectorizer(analyzer=lambda pair: focus.features(*pair), min_df=20)
        self._present = counter.fit_transform(zip(terms[::2], terms[1::2], strict=True))
        self._keywords = np.array(list(map(focus.keywords, terms[::2], terms[1::2])))
        self.names = counter.get_feature_names_out()
        self._rows = {topic[:2]: np.searchsorted(ids, topic.ids) for topic in topics}
        self._topical = [name not in KIND_OF_STUDY for name in clauses]
        self._columns = {name: column for column, name in enumerate(clauses)}

    def fit(self, topics: Sequence[Topic]) -> tuple[Array, Array]:
        """The general words, and weights for what they add to being on the topic."""
        topical = [t.example._replace(scores=t.example.scores[:, self._topical]) for t in topics]
        weights = logistic(topical).weights
        on_topic = [example.scores @ weights for example in topical]
        tops = [np.argsort(-scores, kind="stable")[:TOP] for scores in on_topic]
        rows = [self._present[self._rows[t[:2]][k]] for t, k in zip(topics, tops, strict=True)]
        rates = np.array([np.ravel(present.mean(0)) for present in rows])
        own = set().union(*(topic.words for topic in topics))
        bare = (name.removeprefix(focus.IN_TITLE) for name in self.names)
        general = np.array([w.isalpha() and w.islower() and w not in own for w in bare])
        general &= np.quantile(rates, 0.25, 0) >= np.maximum(EVENNESS * rates.mean(0), LEAST_RATE)

        words = normalize(sparse.vstack(rows)[:, general])
        # Large columns escape the penalty: each topic's ease, and the score for being on it.
        ease = sparse.block_diag([np.ones((len(top), 1)) for top in tops])
        offset = np.concatenate([s[k] - s[k].mean() for s, k in zip(on_topic, tops, strict=True)])
        columns = sparse.hstack([words, UNPENALISED * ease, UNPENALISED * offset[:, None]])
        wanted = np.concatenate([e.grades[k] > 0 for e, k in zip(topical, tops, strict=True)])
        model = LogisticRegression(C=1 / PENALTY, solver="newton-cg", fit_intercept=False, tol=1e-7)
        found = model.fit(columns.tocsr(), wanted).coef_[0, : words.shape[1]]
        return general, found * SPREAD / np.std(words @ found)

    def with_focus(self, training: Sequence[Topic]) -> Callable[[Topic], Example]:
        general, weights = self.fit(training)
        levels = (
            np.clip(0.5 + normalize(self._present[:, general]) @ weights, 0, 1) + self._keywords
        )

        def example(topic: Topic) -> Example:
            scores, level = topic.example.scores.copy(), levels[self._rows[topic[:2]]]
            scores[:, self._columns[FOCUS]] += level
            scores[:, self._columns[FOCUS_ON_TOPIC]] += level * scores[:, self._columns[ON_TOPIC]]
            return topic.example._replace(scores=scores)

        return example


def cross_validated(topics: Sequence[Topic], words: Words | None) -> dict[str, Run]:
    runs: dict[str, Run] = {year: {} for year in SETS}
    for fold in range(len(FOLDS)):
        training = [topic for topic in topics if topic.fold != fold]
        example = words.with_focus(training) if words else lambda topic: topic.example
        weights = logistic(list(map(example, training))).weights
        for topic in (topic for topic in topics if topic.fold == fold):
            scores = (example(topic).scores @ weights + topic.fixed).tolist()
            best = sorted(zip(topic.ids, scores, strict=True), key=lambda hit: -hit[1])
            runs[topic.year][topic.number] = dict(best[:1000])
    return runs


def read_task(
    searcher: Searcher, preset: Preset, data: Path
) -> tuple[list[str], list[Topic], dict[str, Judgments]]:
    judgments = {year: judged(data, year, preset.task, searcher) for year in SETS}
    read = [
        read_topic(searcher, preset, year, judgments[year], number, patient)
        for year in SETS
        for number, patient in read_patients(data / f"trec-pm/topics{year}.xml").items()
        if number in judgments[year].plain.grades
    ]
    return read[0][0], [topic for _, topic in read], judgments


def main(folder: Path, data: Path, write: bool) -> None:
    searcher = Searcher(folder / "embedded")
    for task in TASKS:
        (preset,) = find_presets(DEFAULT, task)
        clauses, topics, judgments = read_task(searcher, preset, data)
        words = Words(searcher, topics, clauses) if task == ABSTRACTS else None
        for year, run in cross_validated(topics, words).items():
            print_scores(f"{task}, {year}", {"cross-validated": run}, judgments[year])
        if write:
            example = words.with_focus(topics) if words else lambda topic: topic.example
            weights = logistic(list(map(example, topics))).weights.round(3).tolist()
            path = SHIPPED / f"{task}-{DEFAULT}.json"
            write_weights(path, preset, dict(zip(clauses, weights, strict=True)))
        if write and words:
            general, fitted = words.fit(topics)
            model = dict(zip(words.names[general], fitted.round(3).tolist(), strict=True))
            focus.MODEL.write_text(json.dumps(model, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA)
    # The products are small, so threads would only wait on each other.
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
