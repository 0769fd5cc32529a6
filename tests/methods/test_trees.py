import datetime

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from metaindex.arrays import Matrix
from metaindex.mesh.check_tags import FEMALE
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.paper import adaboost
from metaindex.methods.paper.adaboost import AdaBoost, OversampledAdaBoost, most_informative
from metaindex.methods.paper.c45 import LEAF, Examples, grow_tree, pessimistic_errors
from metaindex.text.analyzer import Analyzer
from tests.corpus import invented_citations, mesh_records
from tests.methods.small import corpus_of


def examples_of(*groups):
    """From (count, features, label) groups."""
    rows = np.array([features for count, features, _ in groups for _ in range(count)], bool)
    return rows, np.array([label for count, _, label in groups for _ in range(count)], bool)


def nested(tree, node=0):
    if tree.feature[node] == LEAF:
        return bool(tree.is_positive[node])
    return (
        tree.feature[node],
        nested(tree, tree.present[node]),
        nested(tree, tree.present[node] + 1),
    )


def grown(rows, labels, weights=None, min_leaf=5, gain_ratio=False):
    weights = np.ones(len(labels)) if weights is None else weights.astype(float)
    return nested(grow_tree(Examples.of(Matrix(rows)), labels, weights, min_leaf, gain_ratio)[0])


def test_a_conjunction_takes_the_more_informative_feature_first():
    data = examples_of((10, [1, 1], 1), (10, [0, 1], 0), (30, [1, 0], 0), (10, [0, 0], 0))
    assert grown(*data) == (1, (0, True, False), False)


def test_a_leaf_needs_five_examples():
    assert grown(*examples_of((4, [1], 1), (40, [0], 0))) is False
    assert grown(*examples_of((5, [1], 1), (40, [0], 0))) == (0, True, False)


def test_gain_ratio_prefers_the_lopsided_pure_split():
    # Gains are 0.278, 0.236 and 0 bits; split information is 1, 0.722 and 1. So the ratios are
    # 0.278 and 0.327, and both features are above the average gain of 0.171.
    groups = [(20, [1, 1], 1), (20, [1, 0], 1), (10, [0, 0], 1), (10, [1, 0], 0), (40, [0, 0], 0)]
    data = examples_of(*((n // 2, [*f, noise], y) for n, f, y in groups for noise in (0, 1)))
    assert grown(*data)[0] == 0
    assert grown(*data, gain_ratio=True)[0] == 1


def test_pruning_drops_a_split_that_saves_too_few_errors():
    # The split saves one training error, but two leaves expect 3.22 + 5.56 and one expects 8.79:
    # within C4.5's allowance of 0.1.
    assert grown(*examples_of((3, [1], 1), (2, [1], 0), (4, [0], 1), (6, [0], 0))) is False
    assert grown(*examples_of((5, [1], 1), (1, [1], 0), (3, [0], 1), (7, [0], 0))) == (
        0,
        True,
        False,
    )


@pytest.mark.parametrize(("cases", "rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_error_limits_are_quinlans_worked_example(cases, rate):
    assert pessimistic_errors(float(cases), 0.0) / cases == pytest.approx(rate, abs=5e-4)


def plain_tree(rows, labels, weights, gain_ratio):
    """C4.5 by recursion. Gives the tree, its estimated errors and its training errors."""
    classes = np.bincount(labels, weights, 2)
    total = classes.sum()
    leaf = (
        bool(classes[1] > classes[0] + 1e-7),
        pessimistic_errors(total, classes.min()),
        classes.min(),
    )
    splits = []
    for feature, has in enumerate(rows.T):
        sides = [np.bincount(labels[side], weights[side], 2) for side in (has, ~has)]
        if classes.min() > 0 and min(side.sum() for side in sides) >= 5:
            gain = entropy(classes, base=2) - sum(
                s.sum() / total * entropy(s, base=2) for s in sides
            )
            splits.append((feature, gain, entropy([side.sum() for side in sides], base=2)))
    least = np.mean([gain for _, gain, _ in splits]) - 1e-3 if splits and gain_ratio else 0
    merits = {f: g / i if gain_ratio else g for f, g, i in splits if g >= max(least, 1e-9)}
    if not merits:
        return leaf
    best = max(merits, key=lambda feature: round(merits[feature], 9))
    has = rows[:, best]
    one, other = (plain_tree(rows[s], labels[s], weights[s], gain_ratio) for s in (has, ~has))
    if leaf[1] <= one[1] + other[1] + 0.1 or leaf[2] <= one[2] + other[2] + 1e-3:
        return leaf
    return (best, one[0], other[0]), one[1] + other[1], one[2] + other[2]


def random_case(seed, size=500):
    random = np.random.default_rng(seed)
    rows = random.random((size, 12)) < random.uniform(0.05, 0.7, 12)
    labels = rows @ random.normal(0, 1, 12) + random.normal(0, 0.6, size)
    return rows, labels > np.median(labels), random


@pytest.mark.parametrize("gain_ratio", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_builder_equals_plain_recursion(seed, gain_ratio):
    rows, labels, random = random_case(seed)
    weights = random.uniform(0.2, 2, len(labels))
    expected = plain_tree(rows, labels, weights, gain_ratio)[0]
    assert isinstance(expected, tuple)
    assert grown(rows, labels, weights, gain_ratio=gain_ratio) == expected


@pytest.mark.parametrize("seed", range(4))
def test_weights_equal_repeated_rows_and_zero_equals_removal(seed):
    rows, labels, random = random_case(seed)
    times = random.integers(0, 4, len(labels))
    assert grown(rows, labels, times) == grown(rows.repeat(times, axis=0), labels.repeat(times))


def test_boosting_follows_freund_and_schapire():
    rows, labels, _ = random_case(0)
    rounds = AdaBoost(rounds=4).boost(Examples.of(Matrix(rows)), labels, np.ones(len(labels)))
    distribution = np.full(len(labels), 1 / len(labels))

    def answer(tree, row):
        return tree if isinstance(tree, bool) else answer(tree[1 if row[tree[0]] else 2], row)

    assert len(rounds) == 4
    for tree, vote in rounds:
        expected = plain_tree(rows, labels, distribution * len(labels), gain_ratio=False)[0]
        right = np.array([answer(expected, row) for row in rows]) == labels
        beta = distribution[~right].sum() / distribution[right].sum()
        assert (nested(tree), vote) == (expected, pytest.approx(np.log(1 / beta)))
        distribution[right] *= beta
        distribution /= distribution.sum()


def boosted(*groups):
    rows, labels = examples_of(*groups)
    rounds = AdaBoost().boost(Examples.of(Matrix(rows)), labels, np.ones(len(labels)))
    return [nested(tree) for tree, _ in rounds]


def test_a_tree_with_no_error_decides_alone():
    assert boosted((6, [1], 1), (9, [0], 0)) == [(0, True, False)]


def test_a_round_no_better_than_chance_is_dropped_and_ends_boosting():
    assert boosted((12, [1], 1), (6, [1], 0)) == [True]
    assert boosted((6, [1], 1), (6, [1], 0)) == [False]


def test_oversampling_brings_the_minority_to_parity():
    labels = np.array([True] * 2 + [False] * 7)
    weights = OversampledAdaBoost().start_weights(labels, np.arange(9) < 8)
    assert weights.tolist() == [3, 3, 1, 1, 1, 1, 1, 1, 0]


def test_screening_keeps_the_words_of_highest_mutual_information():
    rows, labels, _ = random_case(1)
    ranked = np.argsort([-mutual_info_score(column, labels) for column in rows.T])
    assert most_informative(Matrix(rows), rows.sum(0), labels, 4).tolist() == sorted(ranked[:4])


@pytest.mark.parametrize("screen", [0, 5])
def test_citations_older_than_a_heading_are_not_its_negatives(screen):
    citations = invented_citations(200)
    assert len(citations) < adaboost.COMMON_POSITIVES
    for at, citation in enumerate(citations[:150]):
        old = {"heading_uis": citation.heading_uis[:1], "heading_names": citation.heading_names[:1]}
        citations[at] = citation._replace(date=datetime.date(1990, 1, 1), **old)

    def recall(introduced):
        analyzer = Analyzer.build(Vocabulary.from_records(mesh_records(introduced=introduced)))
        corpus, method = corpus_of(citations, analyzer=analyzer), AdaBoost(screen=screen, rounds=1)
        heading = np.array([corpus.vocabulary.numbers[FEMALE]])
        model = method.fit(corpus, heading)
        assigned = method.assign(model, method.score(model, corpus.batch, heading))
        return assigned.nnz / sum("She" in citation.abstract for citation in citations)

    assert recall({}) < 0.5 < 0.99 < recall({FEMALE: 2000})
