"""The four parts of the second stage. Each proposes items, and a network of its own scores them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays, Matrix, nest, sigmoid, under, with_data
from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, SUBHEADINGS, TYPES, CompleteVocabulary
from metaindex.methods.complete.concepts import propose_concepts
from metaindex.methods.complete.major_topics import propose_major_topics
from metaindex.methods.complete.publication_types import propose_types
from metaindex.methods.complete.scene import Proposals, Scene
from metaindex.methods.complete.subheadings import propose_subheadings
from metaindex.methods.ranker.inputs import names_array, names_from
from metaindex.methods.ranker.method import INPUT_NAMES
from metaindex.methods.ranker.network import log_odds, train_network
from metaindex.methods.ranker.operating_points import BALANCED

NETWORK, PLAIN = "network", "plain"
# The methods that selection chooses among: the network at a multiple of its balanced cut-off, and
# the part's plain score at a cut-off of its own.
CUTOFF_FACTORS = {NETWORK: 1.0, "network-strict": 1.4, "network-lenient": 0.65}
RIVALS = (*CUTOFF_FACTORS, PLAIN)
# The method of a heading that is assigned because a supplementary concept is mapped to it.
BY_CONCEPT = "concept"


class Part(NamedTuple):
    propose: Callable[[Scene], Proposals]
    hidden: tuple[int, ...]
    passes: float
    # Networks from different seeds are averaged, where examples are few enough to afford it.
    networks: int = 1


PARTS = {
    SUBHEADINGS: Part(propose_subheadings, (64, 32), 3),
    MAJOR_TOPICS: Part(propose_major_topics, (64, 16), 4),
    TYPES: Part(propose_types, (32,), 20, 5),
    CONCEPTS: Part(propose_concepts, (32, 16), 6, 2),
}


def train_part(
    part: str, examples: Proposals, labels: Array, group_count: int, seed: int
) -> Arrays:
    _, hidden, passes, count = PARTS[part]
    inputs, groups = examples.inputs.values, examples.groups
    if not len(labels):
        # In a tiny corpus, nothing may have been proposed. The network then learns to say no.
        inputs, groups, labels = (
            np.zeros((1, *a.shape[1:]), a.dtype) for a in (inputs, groups, labels)
        )
    model = {INPUT_NAMES: names_array(examples.inputs.names), "count": np.array([count])}
    for at in range(count):
        network = train_network(inputs, groups, labels, group_count, hidden, passes, seed + at)
        model |= nest(str(at), network)
    return model


def probabilities(model: Arrays, proposals: Proposals) -> Matrix:
    inputs, count = proposals.inputs.select(names_from(model[INPUT_NAMES])), int(model["count"][0])
    odds = [log_odds(under(str(at), model), inputs, proposals.groups) for at in range(count)]
    return with_data(proposals.matrix, sigmoid(np.mean(odds, axis=0)))


def units_of(part: str, complete: CompleteVocabulary) -> pa.Table:
    """What a method is chosen for: each subheading, each type, and each other part as a whole.

    A column of the part's matrix, modulo their number, is a row here.
    """
    tables = {SUBHEADINGS: complete.subheadings, TYPES: complete.types}
    whole = pa.table({"ui": [part], "name": [part.replace("_", " ")]})
    return tables.get(part, whole).select(["ui", "name"])


def rivals_pass(scores: Array, plain: Array, cutoffs: Arrays) -> Array:
    """For each of RIVALS, whether it assigns each item at the balanced point."""
    by_network = [scores >= factor * cutoffs[BALANCED] for factor in CUTOFF_FACTORS.values()]
    return np.array([*by_network, plain >= cutoffs[PLAIN]])
