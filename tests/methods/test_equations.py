"""Each learner against a plain transcription of its published equations."""

from collections import Counter
from itertools import pairwise
from math import exp, log, sqrt

import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import LinearSVC

from metaindex.arrays import Matrix
from metaindex.formats.citations.record import Citation
from metaindex.mesh.tree import Tree
from metaindex.methods import neighbours
from metaindex.methods.paper.baseline import related_weights
from metaindex.methods.paper.combination import Weights, follow_paths
from metaindex.methods.paper.naive_bayes import NaiveBayes, NaiveBayesTfidf
from metaindex.methods.paper.rocchio import Rocchio
from metaindex.methods.ranker.network import fill_gradients, log_odds, train_network
from metaindex.methods.ranker.svm_solver import LANES, train_lanes
from tests.corpus import topic_ui
from tests.methods.small import corpus_of, random_corpus

TRAIN, TEST = np.arange(40), np.arange(40, 60)


def scores_of(method, corpus):
    training = corpus.take(TRAIN)
    headings = np.flatnonzero(training.positives)
    model = method.fit(training, headings)
    return method.score(model, corpus.batch.take(TEST), headings).toarray(), headings


def idf_of(texts):
    return {w: log(len(texts) / n) for w, n in Counter(w for t in texts for w in set(t)).items()}


def binary(text, idf):
    return dict.fromkeys(text, 1.0)


def tfidf(text, idf):
    length = sqrt(sum(idf[word] ** 2 for word in set(text)))
    return {word: idf[word] / length for word in text}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "weigh"), [(NaiveBayes(), binary), (NaiveBayesTfidf(), tfidf)])
def test_naive_bayes_is_equations_1_to_6(method, weigh, seed):
    corpus, texts, labels = random_corpus(seed)
    features = [weigh(text, idf_of(texts)) for text in texts]

    def word_model(rows):
        counts = sum((Counter(features[row]) for row in rows), Counter())
        return {word: count / counts.total() for word, count in counts.items()}

    def log_joint(rows, citation):
        own, collection = word_model(rows), word_model(TRAIN)
        return log(len(rows) / len(TRAIN)) + sum(
            weight * log(0.8 * own.get(word, 0) + 0.2 * collection[word])
            for word, weight in citation.items()
            if word in collection
        )

    scores, headings = scores_of(method, corpus)
    expected = np.zeros_like(scores)
    for heading in headings:
        indexed, others = TRAIN[labels[TRAIN, heading]], TRAIN[~labels[TRAIN, heading]]
        for at, row in enumerate(TEST):
            odds = log_joint(indexed, features[row]) - log_joint(others, features[row])
            expected[at, heading] = expit(odds) * (odds > 0)
    assert expected.any()
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_rocchio_is_equation_7(seed):
    corpus, texts, labels = random_corpus(seed)
    scores, headings = scores_of(Rocchio(top=5), corpus)
    for at, row in enumerate(TEST):
        cosines = np.zeros(labels.shape[1])
        for heading in headings:
            counts = Counter(w for r in TRAIN if labels[r, heading] for w in set(texts[r]))
            centroid = {word: count / len(TRAIN) for word, count in counts.items()}
            lengths = sqrt(sum(v * v for v in centroid.values()) * len(set(texts[row])))
            cosines[heading] = sum(centroid.get(w, 0) for w in set(texts[row])) / lengths
        kept = np.flatnonzero(scores[at])
        np.testing.assert_allclose(scores[at, kept], cosines[kept], atol=1e-5)
        np.testing.assert_allclose(np.sort(scores[at])[-5:], np.sort(cosines)[-5:], atol=1e-5)
        assert len(kept) <= 5


@pytest.mark.parametrize("seed", range(3))
def test_related_citations_are_lin_and_wilburs(seed):
    corpus, texts, _ = random_corpus(seed)
    idf = idf_of(texts)
    weights = [
        {
            word: sqrt(idf[word]) / (1 + (0.013 / 0.022) ** (tf - 1) * exp(0.009 * len(text)))
            for word, tf in Counter(text).items()
        }
        for text in texts
    ]
    similar = np.array([[sum(a[w] * b.get(w, 0) for w in a) for b in weights] for a in weights])
    np.fill_diagonal(similar, 0)
    vectors = related_weights(corpus.batch)
    found = neighbours.NeighbourIndex.build(vectors, corpus.batch).search(vectors, 10, corpus.batch)
    np.testing.assert_allclose(found.similarities, -np.sort(-similar)[:, :10], atol=1e-5)
    own = np.take_along_axis(similar, found.rows, 1) * (found.rows >= 0)
    np.testing.assert_allclose(found.similarities, own, atol=1e-5)


def test_the_baselines_paths_combine_as_published():
    text = Citation("1", "Bazel syndrome", "Bazel syndrome in rats. Dezelosis, rats and rats.")
    batch = corpus_of([text]).batch
    vocabulary = batch.vocabulary
    bazel, dezel, fizel = (vocabulary.numbers[topic_ui(topic)] for topic in range(3))
    labels = np.zeros((2, len(vocabulary)), bool)
    labels[0, [bazel, fizel]] = labels[1, fizel] = True
    found = neighbours.Neighbours(np.array([[0, 1]], np.int32), np.array([[3, 1]], np.float32))
    paths = follow_paths(batch, Tree(vocabulary).depths, found, Matrix(labels))
    scores = dict(zip(paths.pairs.indices, paths.combined(Weights()), strict=True))
    assert scores[bazel] == pytest.approx((7 * (14 * 2 / 8 + 1) / 15 + 2 * 0.75) * 2 * 3)
    assert scores[dezel] == pytest.approx(7 * (14 * 2 / 8 + 0.8) / 15 / 3)
    assert scores[fizel] == pytest.approx(2)


def test_each_svm_lane_is_liblinears_answer_without_that_fold():
    random = np.random.default_rng(0)
    dense = random.random((80, 12)) * (random.random((80, 12)) < 0.5) + np.eye(80, 12)
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    signs = np.where(dense[:, 0] + random.normal(0, 0.2, 80) > 0.2, 1, -1).astype(np.float32)
    folds, vectors = np.arange(80) % (LANES - 1), Matrix(dense.astype(np.float32))
    weights, rows = np.zeros(13 * LANES, np.float32), np.arange(80, dtype=np.int32)
    parts = vectors.indptr, vectors.indices, vectors.data
    train_lanes(*parts, rows, signs, (1 << folds).astype(np.uint8), 12, 0.5, 200, 0, weights)
    for lane in range(LANES):
        peer = LinearSVC(C=0.5, tol=1e-8).fit(dense[folds != lane], signs[folds != lane])
        expected = np.append(peer.coef_, peer.intercept_)
        np.testing.assert_allclose(weights.reshape(-1, LANES)[:, lane], expected, atol=1e-3)


def test_the_network_recovers_known_probabilities_whatever_the_batch():
    random = np.random.default_rng(0)
    inputs, groups = random.integers(0, 256, (60_000, 2), np.uint8), random.integers(0, 2, 60_000)
    truth = expit(np.abs(inputs[:, 0] / 32 - 4) - inputs[:, 1] / 128 - 2 * groups)
    labels = (random.random(len(truth)) < truth).astype(np.float32)
    network = train_network(inputs, groups.astype(np.int32), labels, 2, (32,), 12, seed=0)
    found = log_odds(network, inputs, groups)
    assert np.abs(expit(found) - truth).mean() < 0.02
    assert np.array_equal(found[1001:1004], log_odds(network, inputs[1001:1004], groups[1001:1004]))


@pytest.mark.parametrize("sizes", [(5, 4, 1), (5, 6, 3, 1)])
def test_the_networks_gradients_are_the_slopes_of_its_log_loss(sizes):
    random = np.random.default_rng(0)
    inputs, groups = random.normal(size=(30, sizes[0])), random.integers(0, 3, 30, np.int32)
    labels = random.integers(0, 2, 30).astype(float)
    network = {"groups": random.normal(size=(3, sizes[1]))}
    for layer, shape in enumerate(pairwise(sizes)):
        network[f"weights{layer}"] = random.normal(size=shape)
        network[f"bias{layer}"] = random.normal(size=(1, shape[1]))

    def loss():
        output = inputs @ network["weights0"] + network["bias0"] + network["groups"][groups]
        for layer in range(1, len(sizes) - 1):
            output = output.clip(min=0) @ network[f"weights{layer}"] + network[f"bias{layer}"]
        return np.mean(np.logaddexp(0, output[:, 0]) - labels * output[:, 0])

    gradients = {name: np.full_like(values, np.nan) for name, values in network.items()}
    fill_gradients(network, inputs, groups, labels, gradients)
    for name, values in network.items():
        for place in np.ndindex(values.shape):
            values[place] += 1e-6
            above = loss()
            values[place] -= 2e-6
            below = loss()
            values[place] += 1e-6
            assert gradients[name][place] == pytest.approx((above - below) / 2e-6, abs=1e-6)
