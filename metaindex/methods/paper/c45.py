"""C4.5 for sparse binary features and weighted examples.

Nearly every split sends a few citations down its "present" branch and the rest down "absent".
So only the smaller side is ever counted, and the larger side is the parent's counts minus those.
A feature leaves a node's list once it is too rare there to fill a leaf.
"""

from typing import NamedTuple

import numpy as np

from metaindex.arrays import Array, Matrix, first_at_least, kernel

LEAF = -1
# C4.5 prunes at a confidence of 25%; this is the normal deviate for that.
CONFIDENCE, DEVIATE = 0.25, 0.6744897501960817
# Sums of weights carry rounding error, so amounts closer than this count as equal.
EPSILON = 1e-7
BITS = 1 / np.log(2)


class Tree(NamedTuple):
    """Node 0 is the root. A node's children are `present` and, for absent, `present + 1`."""

    feature: Array
    present: Array
    is_positive: Array


class Examples(NamedTuple):
    """A binary matrix by rows, with sorted features, and again by columns."""

    row_bounds: Array
    features: Array
    column_bounds: Array
    rows: Array

    @classmethod
    def of(cls, matrix: Matrix) -> "Examples":
        by_column = matrix.tocsc()
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.uint32),
            by_column.indptr.astype(np.int64),
            by_column.indices.astype(np.uint32),
        )


def grow_tree(
    examples: Examples, labels: Array, weights: Array, min_leaf: float, gain_ratio: bool
) -> tuple[Tree, Array]:
    """The pruned tree, and its answer for each training example. Weight zero means left out."""
    order = np.flatnonzero(weights > 0).astype(np.uint32)
    feature, present, totals, spans = _grow(
        tuple(examples), labels.astype(np.uint8), weights, order, float(min_leaf), gain_ratio
    )
    _prune(feature, present, totals)
    is_positive = totals[:, 1] > totals[:, 0] + EPSILON
    nodes, children, answers = _compact(feature, present, is_positive, spans, order, len(labels))
    return Tree(feature[nodes], children, is_positive[nodes]), answers


@kernel
def _information(negative: float, positive: float) -> float:
    """Entropy times weight, in nats."""
    if negative <= EPSILON or positive <= EPSILON:
        return 0.0
    total = negative + positive
    return -negative * np.log(negative / total) - positive * np.log(positive / total)


@kernel
def _gain(has: Array, at: int, negative: float, positive: float) -> float:
    lacks = _information(negative - has[at, 0], positive - has[at, 1])
    return _information(negative, positive) - _information(has[at, 0], has[at, 1]) - lacks


@kernel
def _best_by_gain(has: Array, negative: float, positive: float, min_leaf: float) -> int:
    """Chi-square bounds the gain from above and needs no logarithm, so it skips most features."""
    total = negative + positive
    scale = negative * positive / total
    best, best_gain = -1, EPSILON
    for at in range(len(has)):
        weight = has[at, 0] + has[at, 1]
        skew = has[at, 1] * negative - has[at, 0] * positive
        is_hopeful = skew * skew > best_gain * scale * weight * (total - weight)
        if is_hopeful and total - weight >= min_leaf - EPSILON:
            gain = _gain(has, at, negative, positive)
            if gain > best_gain + EPSILON:
                best, best_gain = at, gain
    return best


@kernel
def _best_by_ratio(has: Array, negative: float, positive: float, min_leaf: float) -> int:
    """The highest gain ratio among the splits of at least average gain."""
    total = negative + positive
    gains = np.zeros(len(has))
    possible = 0
    for at in range(len(has)):
        if total - has[at, 0] - has[at, 1] >= min_leaf - EPSILON:
            gains[at] = _gain(has, at, negative, positive)
            possible += 1
    # C4.5 allows a thousandth of a bit below the average.
    enough = max(gains.sum() / max(possible, 1) - 1e-3 * total / BITS, EPSILON)
    best, best_ratio = -1, 0.0
    for at in range(len(has)):
        if gains[at] >= enough:
            weight = has[at, 0] + has[at, 1]
            ratio = gains[at] / _information(weight, total - weight)
            if ratio > best_ratio + 1e-10:
                best, best_ratio = at, ratio
    return best


@kernel
def _partition(
    examples: tuple[Array, Array, Array, Array], feature: int, order: Array, place: Array,
    start: int, stop: int,
) -> int:  # fmt: skip
    """Moves the node's rows that have the feature to its front, and says where they end."""
    row_bounds, features, column_bounds, rows = examples
    column = rows[column_bounds[feature] : column_bounds[feature + 1]]
    # A small node looks the feature up in its own rows; a large one reads the feature's column.
    is_small = (stop - start) * 16 < len(column)
    end = start
    for row in order[start:stop] if is_small else column:
        if is_small:
            low = first_at_least(features, row_bounds[row], row_bounds[row + 1], feature)
            moves = low < row_bounds[row + 1] and features[low] == feature
        else:
            moves = start <= place[row] < stop
        if moves:
            other = order[end]
            order[place[row]], order[end] = other, row
            place[other], place[row] = place[row], end
            end += 1
    return end


@kernel
def _tally(
    examples: tuple[Array, Array, Array, Array], rows: Array, labels: Array, weights: Array,
    counts: Array, total: Array,
) -> None:  # fmt: skip
    row_bounds, features = examples[0], examples[1]
    for row in rows:
        label, weight = labels[row], weights[row]
        total[label] += weight
        for entry in range(np.uint64(row_bounds[row]), np.uint64(row_bounds[row + 1])):
            counts[features[entry], label] += weight


@kernel
def _grow(
    examples: tuple[Array, Array, Array, Array], labels: Array, weights: Array, order: Array,
    min_leaf: float, gain_ratio: bool,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    width, room = len(examples[2]) - 1, 2 * len(order) + 1
    feature, present = np.full(room, LEAF, np.int32), np.zeros(room, np.int32)
    totals, spans = np.zeros((room, 2)), np.zeros((room, 2), np.int64)
    place = np.full(len(labels), -1, np.int64)
    for at in range(len(order)):
        place[order[at]] = at

    # Open nodes form a stack, each with its list of features and their class weights. The smaller
    # child goes on top, so the stack is never deeper than log2 of the rows.
    depth = int(np.log2(len(order) + 1)) + 2
    listed, has = np.empty((depth, width + 1), np.uint32), np.empty((depth, width + 1, 2))
    open_nodes, lengths = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    counts, enough = np.zeros((width, 2)), min_leaf - EPSILON
    _tally(examples, order, labels, weights, counts, totals[0])
    for column in range(width):
        if counts[column, 0] + counts[column, 1] >= enough:
            listed[0, lengths[0]] = column
            has[0, lengths[0], 0], has[0, lengths[0], 1] = counts[column, 0], counts[column, 1]
            lengths[0] += 1
    spans[0, 1], size, top = len(order), 1, 0

    while top >= 0:
        node, length = open_nodes[top], lengths[top]
        negative, positive = totals[node, 0], totals[node, 1]
        best = -1
        if min(negative, positive) > EPSILON and negative + positive >= 2 * enough:
            if gain_ratio:
                best = _best_by_ratio(has[top, :length], negative, positive, min_leaf)
            else:
                best = _best_by_gain(has[top, :length], negative, positive, min_leaf)
        if best < 0:
            top -= 1
            continue

        start, stop = spans[node, 0], spans[node, 1]
        feature[node], present[node] = listed[top, best], size
        middle = _partition(examples, feature[node], order, place, start, stop)
        spans[size, 0], spans[size, 1] = start, middle
        spans[size + 1, 0], spans[size + 1, 1] = middle, stop
        small, large = (size, size + 1) if 2 * middle <= start + stop else (size + 1, size)
        size += 2

        own_list, own, new_list, new = listed[top], has[top], listed[top + 1], has[top + 1]
        for at in range(length):
            counts[own_list[at], 0] = counts[own_list[at], 1] = 0
        small_rows = order[spans[small, 0] : spans[small, 1]]
        _tally(examples, small_rows, labels, weights, counts, totals[small])
        totals[large, 0], totals[large, 1] = (
            negative - totals[small, 0],
            positive - totals[small, 1],
        )
        kept = moved = np.uint64(0)
        for at in range(length):
            column = own_list[at]
            negatives, positives = counts[column, 0], counts[column, 1]
            new_list[moved], new[moved, 0], new[moved, 1] = column, negatives, positives
            moved += np.uint64(negatives + positives >= enough)
            negatives, positives = own[at, 0] - negatives, own[at, 1] - positives
            own_list[kept], own[kept, 0], own[kept, 1] = column, negatives, positives
            kept += np.uint64(negatives + positives >= enough)
        open_nodes[top], lengths[top] = large, kept
        top += 1
        open_nodes[top], lengths[top] = small, moved
    return feature[:size], present[:size], totals[:size], spans[:size]


@kernel
def pessimistic_errors(weight: float, errors: float) -> float:
    """C4.5's upper confidence limit on the errors of a leaf."""
    if weight <= EPSILON:
        return 0.0
    whole = max(errors, 1.0)
    if whole + 0.5 >= weight:
        limit = max(weight, whole)
    else:
        rate, square = (whole + 0.5) / weight, DEVIATE * DEVIATE
        spread = DEVIATE * np.sqrt(rate * (1 - rate) / weight + square / (4 * weight * weight))
        limit = weight * (rate + square / (2 * weight) + spread) / (1 + square / weight)
    if errors >= 1:
        return limit
    # The normal approximation fails below one error, so go linearly from the exact limit at none.
    flawless = weight * (1 - CONFIDENCE ** (1 / weight))
    return flawless + errors * (limit - flawless)


@kernel
def _prune(feature: Array, present: Array, totals: Array) -> None:
    estimates, errors = np.empty(len(feature)), np.empty(len(feature))
    # Children come after their parents.
    for node in range(len(feature) - 1, -1, -1):
        errors[node] = max(min(totals[node, 0], totals[node, 1]), 0.0)
        estimates[node] = pessimistic_errors(totals[node, 0] + totals[node, 1], errors[node])
        if feature[node] != LEAF:
            child = present[node]
            estimate, error = (
                estimates[child] + estimates[child + 1],
                errors[child] + errors[child + 1],
            )
            if estimates[node] <= estimate + 0.1 or errors[node] <= error + 1e-3:
                feature[node] = LEAF
            else:
                estimates[node], errors[node] = estimate, error


@kernel
def _compact(
    feature: Array, present: Array, is_positive: Array, spans: Array, order: Array, rows: int
) -> tuple[Array, Array, Array]:
    """The nodes that pruning left, their children renumbered, and each training row's answer."""
    nodes, children = np.zeros(len(feature), np.int64), np.zeros(len(feature), np.int32)
    answers = np.zeros(rows, np.bool_)
    at, size = 0, 1
    while at < size:
        node = nodes[at]
        if feature[node] == LEAF:
            for row in order[spans[node, 0] : spans[node, 1]]:
                answers[row] = is_positive[node]
        else:
            children[at], nodes[size], nodes[size + 1] = size, present[node], present[node] + 1
            size += 2
        at += 1
    return nodes[:size], children[:size], answers
