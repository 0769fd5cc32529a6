"""A small feed-forward network that gives probabilities, in plain NumPy.

Each row also has a group, whose own learned bias joins the first layer.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from metaindex.arrays import Array, Arrays, kernel, sigmoid

STEP_ROWS = 512
# Scoring always multiplies matrices of this one shape, so that what else is in its batch moves a
# row's result by no more than a rounding of its last bit.
SCORE_ROWS = 128
LEAST_STEPS, PEAK_RATE, DECAY = 400, 4e-3, 0.02


def train_network(
    inputs: Array, groups: Array, labels: Array, group_count: int, hidden: Sequence[int],
    passes: float, seed: int, shares: Array | None = None, offsets: Array | None = None,
) -> Arrays:  # fmt: skip
    """Minimises log loss with AdamW. `inputs` are bytes, and `labels` has a column for each output.

    With `offsets`, it learns what to add to those log odds. Easy negatives teach little, so a pass
    may see each with only the chance in `shares`; an offset then keeps the probabilities true
    (Fithian and Hastie 2014).
    """
    labels = labels.reshape(len(inputs), -1 if len(inputs) else 1)
    is_correction, chances = offsets is not None, np.ones(len(labels))
    if shares is not None:
        chances, offsets = np.maximum(shares, labels[:, 0]), -np.log(shares)[:, None]
    random = np.random.default_rng(seed)
    sample = inputs[:: len(inputs) // 100_000 + 1].astype(np.float32)
    mean, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + 20)
    # An input that never varied would keep its random weights, and add noise when it does.
    scale[np.ptp(sample, axis=0) == 0] = 0
    sizes = (inputs.shape[1], *hidden, labels.shape[1])
    shapes = {"groups": (group_count, sizes[1])}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        shapes |= {f"weights{layer}": (fan_in, fan_out), f"bias{layer}": (1, fan_out)}
    values, network = _flat(shapes)
    gradient, gradients = _flat(shapes)
    for layer, fan_in in enumerate(sizes[:-1]):
        weights = network[f"weights{layer}"]
        weights[:] = random.normal(0, fan_in**-0.5, weights.shape)
    if is_correction:
        network[f"weights{len(hidden)}"][:] = 0
    else:
        positives = labels.sum(axis=0)
        network[f"bias{len(hidden)}"][:] = np.log((positives + 1) / (len(labels) - positives + 1))

    moments = np.zeros((2, len(values)), np.float32)
    steps = max(LEAST_STEPS, int(passes * chances.sum() / STEP_ROWS))
    order = np.empty(0, np.int64)
    for step in range(steps):
        if len(order) < STEP_ROWS:
            order = random.permutation(np.flatnonzero(random.random(len(inputs)) < chances))
        rows, order = order[:STEP_ROWS], order[STEP_ROWS:]
        scaled = (inputs[rows] - mean) * scale
        offset = 0 if offsets is None else offsets[rows]
        fill_gradients(network, scaled, groups[rows], labels[rows], gradients, offset)
        rate = PEAK_RATE * min((step + 1) / 50, 1) * (1 - step / steps)
        _adam_step(values, gradient, moments, rate, step + 1)

    # Scaling moves into the first layer, so that scoring reads the bytes as they are.
    network["weights0"] *= scale[:, None]
    network["bias0"] -= mean @ network["weights0"]
    return network


def fill_gradients(
    network: Arrays, inputs: Array, groups: Array, labels: Array, gradients: Arrays,
    offsets: Array | float = 0,
) -> None:  # fmt: skip
    """The slope of the mean log loss along each of the network's values, by backpropagation."""
    *layers, output = _forward(network, inputs, groups)
    error = (sigmoid(output + offsets) - labels.reshape(output.shape)) / np.float32(len(labels))
    for layer in reversed(range(len(layers))):
        np.matmul(layers[layer].T, error, out=gradients[f"weights{layer}"])
        error.sum(axis=0, out=gradients[f"bias{layer}"][0])
        if layer:
            error = np.dot(error, network[f"weights{layer}"].T)
            error *= layers[layer] > 0
    _sum_by_group(error, groups, gradients["groups"])


def log_odds(network: Arrays, inputs: Array, groups: Array) -> Array:
    """Each row's outputs, end to end."""
    outputs = network[max(name for name in network if name.startswith("bias"))].size
    result = np.empty((len(inputs), outputs), np.float32)
    chunk = 32 * SCORE_ROWS
    for start in range(0, len(inputs), chunk):
        count = len(inputs[start : start + chunk])
        padded = np.zeros((count + -count % SCORE_ROWS, inputs.shape[1]), np.float32)
        padded[:count] = inputs[start : start + chunk]
        stacked = padded.reshape(-1, SCORE_ROWS, inputs.shape[1])
        own_groups = np.resize(groups[start : start + chunk], stacked.shape[:2])
        output = _forward(network, stacked, own_groups)[-1]
        result[start : start + count] = output.reshape(-1, outputs)[:count]
    return result.ravel()


def _forward(network: Arrays, inputs: Array, groups: Array) -> list[Array]:
    layers = [inputs]
    depth = sum(name.startswith("weights") for name in network)
    for layer in range(depth):
        output = layers[-1] @ network[f"weights{layer}"]
        output += network[f"bias{layer}"]
        if layer == 0:
            output += network["groups"][groups]
        layers.append(np.maximum(output, 0, out=output) if layer < depth - 1 else output)
    return layers


def _flat(shapes: dict[str, tuple[int, int]]) -> tuple[Array, Arrays]:
    """One array of zeros, and views of it with the given shapes."""
    ends = np.cumsum([rows * columns for rows, columns in shapes.values()])
    flat = np.zeros(ends[-1], np.float32)
    parts = zip(shapes.items(), np.split(flat, ends[:-1]), strict=True)
    return flat, {name: part.reshape(shape) for (name, shape), part in parts}


@kernel
def _sum_by_group(errors: Array, groups: Array, sums: Array) -> None:
    sums[:] = 0
    for row in range(len(groups)):
        total, error = sums[groups[row]], errors[row]
        for unit in range(len(total)):
            total[unit] += error[unit]


@kernel
def _adam_step(values: Array, gradient: Array, moments: Array, rate: float, step: int) -> None:
    size = np.float32(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    shrink, tiny = np.float32(1 - rate * DECAY), np.float32(1e-15)
    means, squares = moments[0], moments[1]
    for at in range(len(values)):
        # The tiny addition keeps idle moments from decaying into slow subnormal numbers.
        slope = gradient[at] + tiny
        means[at] += np.float32(0.1) * (slope - means[at])
        squares[at] += np.float32(0.001) * (slope * slope - squares[at])
        values[at] = shrink * values[at] - size * means[at] / (
            np.sqrt(squares[at]) + np.float32(1e-7)
        )
