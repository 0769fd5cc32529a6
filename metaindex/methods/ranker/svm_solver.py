"""Dual coordinate descent for the squared hinge loss (Hsieh et al. 2008).

Eight models of one heading are trained in one pass over its examples, a vector lane each: one
for each fold, and one on everything.
"""

import numpy as np

from metaindex.arrays import Array, kernel
from metaindex.methods.kernels.lanes import add_scaled, load, store
from metaindex.methods.kernels.prefetch import prefetch, prefetch_row

LANES = 8


@kernel
def train_lanes(
    indptr: Array, indices: Array, data: Array, rows: Array, signs: Array, lanes_off: Array,
    bias_column: int, penalty: float, passes: int, seed: int, weights: Array,
) -> None:  # fmt: skip
    """Fills `weights`, of features by LANES, which must start at zero.

    Rows have unit length. An example is left out of the lanes whose bits `lanes_off` sets.
    """
    duals = np.zeros((len(rows), LANES), np.float32)
    margins, steps = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    ridge = np.float32(0.5 / penalty)
    rate = np.float32(1 / (2 + ridge))
    order = np.arange(len(rows))
    state = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    for _ in range(passes):
        for at in range(len(order) - 1, 0, -1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = np.int64((state >> np.uint64(33)) % np.uint64(at + 1))
            order[at], order[other] = order[other], order[at]
        for at, example in enumerate(order):
            prefetch(indptr, rows[order[min(at + 4, len(order) - 1)]])
            prefetch_row(indptr, indices, data, rows[order[min(at + 2, len(order) - 1)]])
            row, sign = rows[example], signs[example]
            score_lanes(indptr, indices, data, row, bias_column, weights, margins)
            moved = False
            for lane in range(LANES):
                dual = duals[example, lane]
                updated = max(dual - (sign * margins[lane] - 1 + ridge * dual) * rate, 0)
                if lanes_off[example] >> lane & 1:
                    updated = 0
                duals[example, lane], steps[lane] = updated, (updated - dual) * sign
                moved |= updated != dual
            if moved:
                step = load(steps, 0, LANES)
                bias = bias_column * LANES
                store(weights, bias, add_scaled(load(weights, bias, LANES), step, 1))
                for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                    start = np.int64(indices[entry]) * LANES
                    store(
                        weights, start, add_scaled(load(weights, start, LANES), step, data[entry])
                    )


@kernel
def score_lanes(
    indptr: Array, indices: Array, data: Array, row: int, bias_column: int, weights: Array,
    margins: Array,
) -> None:  # fmt: skip
    total = load(weights, bias_column * LANES, LANES)
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        total = add_scaled(
            total, load(weights, np.int64(indices[entry]) * LANES, LANES), data[entry]
        )
    store(margins, 0, total)


@kernel
def train_headings(
    indptr: Array, indices: Array, data: Array, width: int, bounds: Array, rows: Array,
    signs: Array, lanes_off: Array, own_lanes: Array, seeds: Array, penalty: float, passes: int,
    least_weight: float,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    """Trains each heading on its run of examples.

    Gives each example's margin in its own lane, and the last lane's weights as CSR arrays.
    """
    weights = np.zeros((width + 1) * LANES, np.float32)
    own_margins, margins = np.empty(len(rows), np.float32), np.empty(LANES, np.float32)
    kept_bounds = np.zeros(len(bounds), np.int64)
    kept_columns, kept = np.empty(width + 1, np.int32), np.empty(width + 1, np.float32)
    seen, touched = np.zeros(width + 1, np.bool_), np.empty(width + 2, np.int32)
    for heading in range(len(bounds) - 1):
        run = slice(bounds[heading], bounds[heading + 1])
        train_lanes(
            indptr, indices, data, rows[run], signs[run], lanes_off[run], width, penalty, passes,
            seeds[heading], weights,
        )  # fmt: skip
        touched[0], count = width, 1
        for example in range(run.start, run.stop):
            row = rows[example]
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                column = np.uint32(indices[entry])
                touched[np.uint64(count)] = column
                count += not seen[column]
                seen[column] = True

        size = kept_bounds[heading]
        if size + count > len(kept):
            kept = np.concatenate((kept, kept))
            kept_columns = np.concatenate((kept_columns, kept_columns))
        # Small weights are dropped before the folds are scored, as they are from the model.
        for column in touched[:count]:
            for at in range(column * LANES, (column + 1) * LANES):
                weights[at] *= abs(weights[at]) >= least_weight
            kept_columns[size], kept[size] = column, weights[(column + 1) * LANES - 1]
            size += kept[size] != 0
        kept_bounds[heading + 1] = size
        for example in range(run.start, run.stop):
            score_lanes(indptr, indices, data, rows[example], width, weights, margins)
            own_margins[example] = margins[own_lanes[example]]
        for column in touched[:count]:
            seen[column] = False
            for at in range(column * LANES, (column + 1) * LANES):
                weights[at] = 0
    return own_margins, kept[: kept_bounds[-1]], kept_columns[: kept_bounds[-1]], kept_bounds
