from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from metaindex.arrays import Matrix
from metaindex.selection.folds import deal_parts
from metaindex.selection.measures import measured, summary
from metaindex.selection.resampling import Counts, difference_p, interval, mean_f
from metaindex.selection.significance import discoveries, paired_p, two_sample_p


def random_indexing(seed, shape=(50, 12)):
    random = np.random.default_rng(seed)
    gold = random.random(shape) < random.uniform(0, 0.3, shape[1]) ** 2 * 5
    return gold, gold ^ (random.random(shape) < 0.08)


def counts_of(gold, assigned):
    return Counts(*(Matrix(m.astype(int)) for m in (gold & assigned, ~gold & assigned, gold)))


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_scikit_learns(seed):
    gold, assigned = random_indexing(seed)
    counts = counts_of(gold, assigned).by_heading()
    ours, present = summary(*counts), np.flatnonzero(gold.any(axis=0))
    for average, labels in (("micro", None), ("macro", present)):
        options = {"average": average, "labels": labels, "zero_division": 0}
        expected = metrics.precision_recall_fscore_support(gold, assigned, **options)[:3]
        found = [ours[f"{average}_{name}"] for name in ("precision", "recall", "f")]
        assert found == pytest.approx(expected)
    assert ours["macro_f_paper"] == pytest.approx(stats.hmean(expected[:2]))
    for name, beta in (("f2", 2), ("f0.5", 0.5)):
        expected = metrics.fbeta_score(gold, assigned, beta=beta, average=None, zero_division=0)
        assert measured(name, *counts) == pytest.approx(expected)
    assert measured("accuracy", *counts, 50) == pytest.approx((gold == assigned).mean(axis=0))


def scipy_p(first, second):
    def t(a, b, axis):
        """The pooled two-sample t statistic, but for a constant factor."""
        spread = a.var(axis=axis) * a.shape[axis] + b.var(axis=axis) * b.shape[axis]
        return (a.mean(axis=axis) - b.mean(axis=axis)) / np.sqrt(spread)

    options = {"alternative": "greater", "vectorized": True, "n_resamples": 200_000}
    return stats.permutation_test((first, second), t, **options).pvalue


def test_the_randomisation_test_agrees_with_scipys():
    random = np.random.default_rng(0)
    default = random.normal(0.5, 0.05, (4, 10))
    challenger = random.normal(0.5, 0.05, (4, 10)) + np.linspace(0, 0.08, 4)[:, None]
    expected = np.array([scipy_p(*pair) for pair in zip(challenger, default, strict=True)])
    standard_error = np.sqrt(expected * (1 - expected) / 20_000)
    assert (np.abs(two_sample_p(challenger, default) - expected) < 4 * standard_error + 1e-4).all()


def test_a_fold_with_no_f_is_left_out_and_not_a_zero():
    nan = np.nan
    challenger = np.array([[0.9, 0.5, nan, 0.7, 0.5, 0.8], [nan] * 6])
    default = np.array([[0.5, nan, nan, 0.6, 0.4, 0.5], [0.5] * 6])
    expected = scipy_p([0.9, 0.5, 0.7, 0.5, 0.8], [0.5, 0.6, 0.4, 0.5])
    assert two_sample_p(challenger, default) == pytest.approx([expected, 1])


def test_equal_values_are_no_evidence():
    assert two_sample_p(np.full((1, 10), 0.3), np.full((1, 10), 0.3)).tolist() == [1]


def test_the_paired_test_equals_trying_every_swap():
    random = np.random.default_rng(0)
    gains, losses = random.integers(0, 4, (2, 40, 2))
    worth = random.choice([0.5, 1, 1.4], (40, 2))
    for gain, loss, value, p in zip(
        gains, losses, worth, paired_p(gains, losses, worth), strict=True
    ):
        each = np.repeat(value, gain + loss)
        totals = np.array([each @ won for won in product((0, 1), repeat=len(each))])
        assert p == pytest.approx((totals >= gain @ value - 1e-9).mean())


def test_discoveries_are_benjamini_and_hochbergs():
    p_values = np.random.default_rng(0).random(300) ** 4
    expected = stats.false_discovery_control(p_values) <= 0.05
    assert 0 < expected.sum() < 300
    assert np.array_equal(discoveries(p_values, 0.05), expected)


def test_folds_are_even_seeded_and_differ_between_repeats():
    parts = deal_parts(101, 5, 2, seed=3)
    assert (parts.sum(axis=1) == 50).all()
    assert len(np.unique(parts, axis=0)) == 5
    assert np.array_equal(parts, deal_parts(101, 5, 2, seed=3))


def test_comparing_systems_agrees_with_scipys_paired_permutations():
    gold, first = random_indexing(1)
    second = gold ^ (np.random.default_rng(9).random(gold.shape) < 0.11)
    answers = np.vstack([first, second])

    def gap(a, b):
        f = [2 * (gold & answers[x]).sum() / (gold.sum() + answers[x].sum()) for x in (a, b)]
        return f[0] - f[1]

    rows = np.arange(50), np.arange(50, 100)
    expected = stats.permutation_test(rows, gap, permutation_type="samples", rng=0).pvalue
    found = difference_p(counts_of(gold, first).pooled(), counts_of(gold, second).pooled())
    assert 0.01 < expected < 0.9
    assert found == pytest.approx(expected, abs=0.04)


def test_intervals_agree_with_scipys_bootstrap():
    counts = [m.toarray() for m in counts_of(*random_indexing(2, (400, 12))).pooled()]

    def micro_f(rows):
        return measured("f1", *(m[rows].sum() for m in counts))

    expected = stats.bootstrap((np.arange(400),), micro_f, n_resamples=2000, rng=0)
    found = interval(lambda weights: mean_f(*(weights @ m for m in counts)), 400)
    assert found == pytest.approx(expected.confidence_interval, abs=0.004)
