"""The four parts of the second stage. Each proposes items, and a network of its own scores them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays, Matrix, sigmoid, with_data
from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, SUBHEADINGS, TYPES, CompleteVocabulary
from metaindex.methods.complete.concepts import propose_concepts
from metaindex.methods.complete.major_topics import propose_major_topics
from metaindex.methods.complete.publication_types import propose_types
from metaindex.methods.complete.scene import Proposals, Scene
from metaindex.methods.complete.subheadings import propose_subheadings
from metaindex.methods.ranker.inputs import names_from
from metaindex.methods.ranker.method import INPUT_NAMES
from metaindex.methods.ranker.network import log_odds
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


PARTS = {
    SUBHEADINGS: Part(propose_subheadings, (64, 32), 2),
    MAJOR_TOPICS: Part(propose_major_topics, (64, 16), 4),
    TYPES: Part(propose_types, (32,), 20),
    CONCEPTS: Part(propose_concepts, (32, 16), 8),
}


def probabilities(network: Arrays, proposals: Proposals) -> Matrix:
    inputs = proposals.inputs.select(names_from(network[INPUT_NAMES]))
    return with_data(proposals.matrix, sigmoid(log_odds(network, inputs, proposals.groups)))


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
