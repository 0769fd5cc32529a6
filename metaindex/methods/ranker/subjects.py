"""Decides the check tags together, from who was studied.

The ranker weighs one heading at a time. This network sees its odds for every check tag at once,
with the stated ages and the likely common headings, and corrects them all.
"""

from dataclasses import dataclass

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, from_entries, nest, sigmoid, under
from metaindex.mesh.check_tags import AGE_GROUPS
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.ranker.evidence import fact_columns
from metaindex.methods.ranker.inputs import Inputs, names_array, names_from, scaled_log_odds
from metaindex.methods.ranker.method import INPUT_NAMES, LEAST_ESTIMATE, held_out_probabilities
from metaindex.methods.ranker.network import log_odds, train_network
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.methods.ranker.revision import Revision
from metaindex.text.analyzer import ABSTRACT_WORDS, ESTIMATED_AGE, STATED_AGE
from metaindex.text.batch import Batch

HIDDEN, PASSES = (64,), 20.0
COMMONEST = 60
# The chance that stands for a tag which the ranker did not weigh.
UNWEIGHED = 0.003
# It leaves a bare title to the ranker, unless this share of its training citations were such.
LEAST_BARE = 0.05


@dataclass
class Subjects(Revision):
    name = "subjects"
    inputs = (RANKER,)
    reads_all_headings = is_pooled = True

    def scope(self, vocabulary: Vocabulary, headings: Array) -> Array:
        return np.intersect1d(vocabulary.check_tags, headings)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        return _revised(model, batch, batch.scores[RANKER])

    def train(self, corpus: FoldedCorpus, rows: Array, headings: Array) -> Arrays:
        commonest = np.argsort(-corpus.positives, kind="stable")[:COMMONEST]
        model = {"tags": headings, "commonest": np.setdiff1d(commonest, headings)}
        batch, ranked = corpus.batch.take(rows), held_out_probabilities(corpus, rows)
        model["reads_titles"] = np.array([np.mean(_is_bare(batch)) >= LEAST_BARE])
        odds, inputs = _inputs(model, batch, ranked)
        labels = corpus.labels[rows][:, headings].toarray()
        # A citation older than a tag must not count against it, so it is taken to agree.
        says_nothing = corpus.says_nothing(rows[:, None], headings) & ~labels
        labels = np.where(says_nothing, sigmoid(odds), labels).astype(np.float32)
        groups = np.zeros(len(rows), np.int32)
        network = train_network(
            inputs.values, groups, labels, 1, HIDDEN, PASSES, corpus.seed, offsets=odds
        )
        return model | nest("network", network) | {INPUT_NAMES: names_array(inputs.names)}

    def rescore(self, model: Arrays, corpus: FoldedCorpus, rows: Array, headings: Array) -> Matrix:
        return _revised(model, corpus.batch.take(rows), held_out_probabilities(corpus, rows))


def _revised(model: Arrays, batch: Batch, ranked: Matrix) -> Matrix:
    odds, inputs = _inputs(model, batch, ranked)
    values, groups = inputs.select(names_from(model[INPUT_NAMES])), np.zeros(len(batch), np.int32)
    corrections = log_odds(under("network", model), values, groups).reshape(odds.shape)
    corrections[_is_bare(batch) & ~model["reads_titles"]] = 0
    chances = sigmoid(odds + corrections)
    rows, at = np.nonzero(chances > LEAST_ESTIMATE)
    return from_entries(chances[rows, at], rows, model["tags"][at], batch.shape)


def _is_bare(batch: Batch) -> Array:
    return batch.facts[:, ABSTRACT_WORDS] == 0


def _inputs(model: Arrays, batch: Batch, ranked: Matrix) -> tuple[Array, Inputs]:
    """The ranker's log odds of each tag, and all that the network reads."""
    chances = np.clip(ranked[:, model["tags"]].toarray(), UNWEIGHED, 1 - UNWEIGHED)
    columns = fact_columns(batch)
    for tag, own in zip(model["tags"], chances.T, strict=True):
        columns |= {f"chance of {tag}": own, f"log odds of {tag}": scaled_log_odds(own)}
    others = np.sqrt(ranked[:, model["commonest"]].toarray().T)
    columns |= {f"chance of {h}": own for h, own in zip(model["commonest"], others, strict=True)}
    groups = [h for h in map(batch.vocabulary.numbers.get, AGE_GROUPS) if h in model["tags"]]
    for group, flags in zip(groups, batch.ages[:, groups].toarray().T, strict=True):
        columns[f"stated age in {group}"] = flags & STATED_AGE > 0
        columns[f"estimated age in {group}"] = flags & ESTIMATED_AGE > 0
    return np.log(chances / (1 - chances)), Inputs.of(columns)
