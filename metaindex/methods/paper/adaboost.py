"""AdaBoostM1 (Freund and Schapire 1996) over C4.5 trees, one heading against the rest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from metaindex.arrays import Array, Arrays, Matrix, from_entries, kernel, offsets
from metaindex.methods.base import Method
from metaindex.methods.corpus import Corpus
from metaindex.methods.paper.c45 import LEAF, Examples, Tree, grow_tree
from metaindex.text.batch import Batch
from metaindex.text.naming import word_names

EMPTY_TREE = Tree(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, bool))
# A heading with this many positives needs the whole vocabulary; see `screen`.
COMMON_POSITIVES = 500


@dataclass
class AdaBoost(Method):
    rounds: int = 10
    min_leaf: int = 5
    criterion: Literal["information-gain", "gain-ratio"] = "information-gain"
    # A rarer heading keeps only this many words, those of highest information gain. 0 keeps all.
    screen: int = 1_000

    name = "adaboost"
    # A tied vote is not a majority.
    cutoff = 0.500001

    def __post_init__(self) -> None:
        if min(self.rounds, self.min_leaf) < 1 or self.screen < 0:
            raise ValueError("rounds and min_leaf must be at least 1, and screen at least 0")

    def start_weights(self, labels: Array, counted: Array) -> Array:
        return counted.astype(np.float64)

    def boost(self, examples: Examples, labels: Array, weights: Array) -> list[tuple[Tree, float]]:
        """Each round's tree and its vote. Weights keep their sum, which `min_leaf` is a part of."""
        total = weights.sum()
        rounds: list[tuple[Tree, float]] = []
        for _ in range(self.rounds):
            tree, answers = grow_tree(
                examples, labels, weights, self.min_leaf, self.criterion == "gain-ratio"
            )
            is_wrong = answers != labels
            error = weights[is_wrong].sum() / total
            if error == 0:
                # Its vote, log(1 / 0), outweighs all the others.
                return [(tree, 1.0)]
            if error >= 0.5 - 1e-9:
                return rounds or [(tree, 1.0)]
            rounds.append((tree, np.log((1 - error) / error)))
            weights = weights * np.where(is_wrong, 0.5 / error, 0.5 / (1 - error))
        return rounds

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        words, by_heading = corpus.batch.words, Matrix(corpus.labels[:, headings].T)
        by_word, everything = words.tocsc(), Examples.of(words)
        forests = []
        for at, heading in enumerate(headings):
            labels = by_heading[[at]].toarray().ravel()
            counted = labels | ~corpus.predates(np.arange(len(corpus)), heading)
            weights = self.start_weights(labels, counted)
            if 0 < self.screen < words.shape[1] and labels.sum() < COMMON_POSITIVES:
                kept = most_informative(words, np.diff(by_word.indptr), labels, self.screen)
                forest = self.boost(Examples.of(Matrix(by_word[:, kept])), labels, weights)
                forests.append([(_renumbered(tree, kept), vote) for tree, vote in forest])
            else:
                forests.append(self.boost(everything, labels, weights))
        return _stored(forests) | {"learned": headings}

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        """The share of the vote."""
        wanted = np.flatnonzero(np.isin(model["learned"], headings))
        shares = np.zeros((len(batch), len(wanted)), np.float32)
        words = batch.words
        _vote(
            words.indptr, words.indices, words.shape[1], wanted, model["forest_bounds"],
            model["roots"], model["votes"], model["feature"], model["present"],
            model["is_positive"], shares,
        )  # fmt: skip
        rows, at = np.nonzero(shares)
        scores = np.minimum(shares[rows, at], 1)
        return from_entries(scores, rows, model["learned"][wanted[at]], batch.shape)

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        names = word_names(batch)
        (at,) = np.flatnonzero(model["learned"] == heading)
        roots = model["roots"][slice(*model["forest_bounds"][at : at + 2])]
        in_favour = 0
        words: list[str] = []
        for root in roots:
            node = root
            path: list[str] = []
            while (feature := int(model["feature"][node])) != LEAF:
                path += [names[feature]] if feature in names else []
                node = root + model["present"][node] + (feature not in names)
            if model["is_positive"][node]:
                in_favour, words = in_favour + 1, words + path
        reasons = f", on the words {'; '.join(list(dict.fromkeys(words))[:8])}" if words else ""
        return [f"{in_favour} of {len(roots)} trees vote for it{reasons}"]

    def cost(self, citations: int, positives: Array) -> Array:
        slowdown = 8 if self.criterion == "gain-ratio" else 1
        return (
            slowdown
            * (positives > 0)
            * (4e-7 * citations + 2e-5 * np.minimum(positives, citations / 4))
        )


@dataclass
class OversampledAdaBoost(AdaBoost):
    """The minority class is weighted up to parity, as repeating its examples would."""

    name = "adaboost-oversampled"

    def start_weights(self, labels: Array, counted: Array) -> Array:
        sizes = np.maximum(np.bincount(labels[counted], minlength=2), 1)
        return counted * (sizes.max() / sizes)[labels.astype(int)]


def most_informative(words: Matrix, frequency: Array, labels: Array, count: int) -> Array:
    """The columns of the `count` words of highest information gain, ascending."""
    inside = np.bincount(words[np.flatnonzero(labels)].indices, minlength=words.shape[1])
    positives, negatives = labels.sum(), len(labels) - labels.sum()
    cells = (inside, frequency - inside, positives - inside, negatives - frequency + inside)
    margins = (frequency, len(labels) - frequency)
    gain = sum(map(_x_log_x, cells)) - sum(map(_x_log_x, margins))
    return np.sort(np.argsort(-gain, kind="stable")[:count]).astype(np.int32)


def _x_log_x(counts: Array) -> Array:
    return counts * np.log(np.maximum(counts, 1))


def _renumbered(tree: Tree, columns: Array) -> Tree:
    return tree._replace(feature=np.where(tree.feature == LEAF, LEAF, columns[tree.feature]))


def _stored(forests: list[list[tuple[Tree, float]]]) -> Arrays:
    trees = [tree for forest in forests for tree, _ in forest]
    shares = [vote / sum(v for _, v in forest) for forest in forests for _, vote in forest]
    nodes = Tree(*map(np.concatenate, zip(EMPTY_TREE, *trees, strict=True)))
    return nodes._asdict() | {
        "forest_bounds": offsets([len(forest) for forest in forests]),
        "roots": offsets([len(tree.feature) for tree in trees])[:-1],
        "votes": np.array(shares, np.float32),
    }


@kernel
def _vote(
    indptr: Array, indices: Array, width: int, wanted: Array, forest_bounds: Array, roots: Array,
    votes: Array, feature: Array, present: Array, is_positive: Array, shares: Array,
) -> None:  # fmt: skip
    has = np.zeros(width, np.bool_)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            has[indices[entry]] = True
        for at in range(len(wanted)):
            for tree in range(forest_bounds[wanted[at]], forest_bounds[wanted[at] + 1]):
                node = root = roots[tree]
                while feature[node] != LEAF:
                    node = root + present[node] + (not has[feature[node]])
                shares[row, at] += votes[tree] * is_positive[node]
        for entry in range(indptr[row], indptr[row + 1]):
            has[indices[entry]] = False
