"""Fits the words of search's "clinical focus" clause to the TREC 2017 judgments.

python benchmarks/search_focus.py FOLDER    with an index from `benchmarks/search.py index`

It rewrites metaindex/search/weights/focus-words.json. Index again, and then run `search tune`.
First it cross-validates the default on both tasks, keeping each kind of cancer in one fold.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import DATA, print_row
from scipy import sparse
from search import judged
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from metaindex.arrays import Array
from metaindex.formats.search.documents import ABSTRACTS, TASKS
from metaindex.search.evaluation.measures import Judgments, evaluate
from metaindex.search.language.analysis import Analysis
from metaindex.search.patient import Patient, read_patients
from metaindex.search.presets import DEFAULT, Preset, find_presets
from metaindex.search.query.default import FOCUS, FOCUS_ON_TOPIC, ON_TOPIC
from metaindex.search.query.tree import NOTHING
from metaindex.search.ranking import focus
from metaindex.search.ranking.learning import TOP, Example, logistic
from metaindex.search.ranking.tuning import candidates
from metaindex.search.searcher import Searcher

# Lung; pancreas; breast and skin; other digestive; the rest.
FOLDS = (
    (7, 8, 10, 21, 22, 24, 25),
    (16, 18, 27, 28, 29, 30),
    (4, 5, 6, 23, 26),
    (2, 11, 12, 13, 14, 19),
    (1, 3, 9, 15, 17, 20),
)
# The clauses that say what kind of study a document is, and not whether it is on the topic.
KIND_OF_STUDY = (FOCUS, FOCUS_ON_TOPIC, "targeted drug/title")
# A word is general if three topics in four have it at this share of its mean rate, or more.
EVENNESS, LEAST_RATE = 0.3, 0.003
PENALTY, UNPENALISED, SPREAD = 20, 30, 0.2
MEASURES = ("P@10", "nDCG@100", "MAP")


class Topic(NamedTuple):
    number: str
    ids: list[str]
    example: Example
    # The patient's own disease and genes.
    words: set[str]


def read_topic(
    searcher: Searcher, preset: Preset, number: str, patient: Patient, judgments: Judgments
) -> tuple[list[str], Topic]:
    """Keeps focus to its keywords, so that nothing depends on the shipped model."""
    expansion = searcher.expand(patient, preset)
    plan = preset.plan(expansion)
    if FOCUS in plan.clauses:
        plan.clauses.update({FOCUS: focus.keywords(), FOCUS_ON_TOPIC: NOTHING})
    ids, example = candidates(searcher.index(preset.task), plan, judgments.plain.grades[number])
    words = set(chain(expansion.disease.name, *(m.names[0] for m in expansion.markers)))
    return list(plan.clauses), Topic(number, ids, example, words)


class Words:
    def __init__(self, searcher: Searcher, topics: Sequence[Topic], clauses: list[str]) -> None:
        ids = sorted({identifier for topic in topics for identifier in topic.ids})
        documents = searcher.index(ABSTRACTS).documents(ids)
        terms = Analysis([text for d in documents for text in (d.title, d.text)]).joined()
        counter = CountVectorizer(analyzer=lambda pair: focus.features(*pair), min_df=20)
        self._present = counter.fit_transform(zip(terms[::2], terms[1::2], strict=True))
        self.names = counter.get_feature_names_out()
        self._rows = {topic.number: np.searchsorted(ids, topic.ids) for topic in topics}
        self._topical = [name not in KIND_OF_STUDY for name in clauses]
        self._columns = {name: column for column, name in enumerate(clauses)}

    def fit(self, topics: Sequence[Topic]) -> tuple[Array, Array]:
        """The general words, and weights for what they add to being on the topic."""
        topical = [t.example._replace(scores=t.example.scores[:, self._topical]) for t in topics]
        weights = logistic(topical).weights
        on_topic = [example.scores @ weights for example in topical]
        tops = [np.argsort(-scores, kind="stable")[:TOP] for scores in on_topic]
        rows = [self._present[self._rows[t.number][k]] for t, k in zip(topics, tops, strict=True)]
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
        levels = np.clip(0.5 + normalize(self._present[:, general]) @ weights, 0, 1)

        def example(topic: Topic) -> Example:
            scores, level = topic.example.scores.copy(), levels[self._rows[topic.number]]
            scores[:, self._columns[FOCUS]] += level
            scores[:, self._columns[FOCUS_ON_TOPIC]] += level * scores[:, self._columns[ON_TOPIC]]
            return topic.example._replace(scores=scores)

        return example


def cross_validate(
    name: str, topics: Sequence[Topic], judgments: Judgments, words: Words | None = None
) -> None:
    run = {}
    for fold in FOLDS:
        training = [topic for topic in topics if int(topic.number) not in fold]
        example = words.with_focus(training) if words else lambda topic: topic.example
        weights = logistic(list(map(example, training))).weights
        for topic in (topic for topic in topics if int(topic.number) in fold):
            scores = (example(topic).scores @ weights).tolist()
            best = sorted(zip(topic.ids, scores, strict=True), key=lambda hit: -hit[1])
            run[topic.number] = dict(best[:1000])
    means = evaluate(name, run, judgments).means
    print_row([name, *(means[measure] for measure in MEASURES)])


def main(folder: Path, data: Path) -> None:
    searcher = Searcher(folder / "embedded")
    patients = read_patients(data / "trec-pm/topics2017.xml")
    print_row(["Cross-validated", *MEASURES])
    for task in TASKS:
        judgments = judged(data, "2017", task, searcher)
        (preset,) = find_presets(DEFAULT, task)
        read = partial(read_topic, searcher, preset)
        chosen = (n for n in patients if n in judgments.plain.grades)
        clauses, topics = zip(*(read(n, patients[n], judgments) for n in chosen), strict=True)
        if task != ABSTRACTS:
            cross_validate(task, topics, judgments)
        else:
            cross_validate(f"{task}, keywords only", topics, judgments)
            words = Words(searcher, topics, clauses[0])
            cross_validate(task, topics, judgments, words)
            general, weights = words.fit(topics)
            model = dict(zip(words.names[general], weights.round(3).tolist(), strict=True))
            focus.MODEL.write_text(json.dumps(model, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, default=DATA)
    main(**vars(parser.parse_args()))
