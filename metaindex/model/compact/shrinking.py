"""Prunes a trained model, no harder than it must be to fit a size."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import (
    Array,
    Arrays,
    nest,
    offsets,
    pack,
    row_numbers,
    under,
    unpack,
)
from metaindex.errors import InputError
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.formats.io.packing import SMALL, Packer
from metaindex.methods.neighbours import postings_of
from metaindex.methods.pruning import pruned_links, pruned_weights, rounded, strongest_features
from metaindex.model.built_in import METHOD
from metaindex.model.file import COMPLETE, FEATURIZER, MAPPING, ModelFile, packed_model
from metaindex.model.indexer import Indexer
from metaindex.text.dictionary import CONCEPT_TERM, PREFERRED_TERM
from metaindex.text.matcher import by_rarest_word


class Level(NamedTuple):
    """What is kept."""

    # The least weight of a heading's SVM, and of the second stage's.
    svm: float
    second_stage: float
    # The most features of a training citation, headings of a feature, and of a heading.
    features: int
    associations: int
    companions: int
    # The most words and pauses in a supplementary concept's synonym. Its name is always kept.
    synonym: int


LEVELS = (
    Level(0.12, 0.04, 56, 20, 32, 8),
    Level(0.14, 0.05, 44, 16, 24, 6),
    Level(0.16, 0.06, 36, 12, 20, 4),
    Level(0.17, 0.07, 32, 10, 16, 4),
    Level(0.18, 0.085, 30, 10, 16, 4),
    Level(0.20, 0.09, 28, 8, 16, 3),
    Level(0.22, 0.10, 24, 8, 14, 3),
    Level(0.24, 0.11, 20, 6, 12, 3),
    Level(0.28, 0.12, 16, 5, 10, 3),
    Level(0.35, 0.15, 12, 4, 8, 3),
    Level(0.50, 0.20, 8, 3, 6, 2),
)
# Bits kept after the leading one: of a sparse matrix's values, and of any other number.
SPARSE_BITS, DENSE_BITS = 1, 6
# A smaller table saves nothing, and may hold what cannot be rounded, such as years or biases.
LEAST_ROUNDED = 1_000
# Tables of signed bytes are rounded to these steps, which 126 is a multiple of.
BYTE_STEPS = {"vectors": 18, "shifts": 7}


class Shrunk(NamedTuple):
    model: ModelFile
    content: memoryview
    # From 1, or 0 if nothing was pruned.
    level: int


def shrink(model: ModelFile, size: int) -> Shrunk:
    if len(content := packed_model(model)) <= size:
        return Shrunk(model, content, 0)
    packer, sizes = Packer(SMALL), {}

    def at(level: int) -> Shrunk:
        own = pruned(model, level) if level else model
        return Shrunk(own, packed_model(own, packer), level)

    def fits(level: int) -> bool:
        sizes[level] = len(at(level).content)
        return sizes[level] <= size

    if (level := bisect_left(range(len(LEVELS) + 1), True, key=fits)) > len(LEVELS):
        least = np.ceil(sizes[len(LEVELS)] / 1e5) / 10
        raise InputError(f"--max-size: this model cannot be made smaller than {least:.1f} MB")
    return at(level)


def pruned(model: ModelFile, level: int) -> ModelFile:
    """Methods that no heading uses are left out. Any that is not the ranker's stays whole."""
    kept, indexer = LEVELS[level - 1], Indexer(model)
    unused = (
        indexer.methods.keys()
        - indexer.steps(indexer.mapped | {indexer.default: indexer.headings}).keys()
    )
    pruners = {
        "svm": _svm,
        "candidates": _candidates,
        "ranker": lambda arrays, _: _coarse(arrays),
        COMPLETE: _second_stage,
        FEATURIZER: _featurizer,
        MAPPING: _mapping,
    }
    parts = {
        part: [pruners[part](block, kept) for block in blocks] if part in pruners else blocks
        for part, blocks in model.parts.items()
        if part not in unused or part == METHOD
    }
    name = f"{model.manifest['id']}-pruned{level}"
    return ModelFile(model.manifest | {"id": name, "pruned": kept._asdict()}, parts)


def _svm(arrays: Arrays, kept: Level) -> Arrays:
    weights = unpack("weights", arrays)
    is_bias = weights.indices == weights.shape[1] - 1
    return arrays | pack("weights", pruned_weights(weights, is_bias, kept.svm, SPARSE_BITS))


def _candidates(arrays: Arrays, kept: Level) -> Arrays:
    vectors = strongest_features(unpack("index.vectors", arrays), kept.features, SPARSE_BITS)
    statistics = pruned_links(
        _coarse(under("statistics", arrays)), SPARSE_BITS,
        associations=kept.associations, companions=kept.companions,
    )  # fmt: skip
    index = pack("vectors", vectors) | postings_of(vectors)
    return arrays | nest("statistics", statistics) | nest("index", index)


def _second_stage(arrays: Arrays, kept: Level) -> Arrays:
    weights = unpack("weights", arrays)
    is_bias = row_numbers(weights.indptr) == weights.shape[0] - 1
    weights = pruned_weights(weights, is_bias, kept.second_stage, SPARSE_BITS)
    rates = {
        # A rate above zero allows a subheading, so it must stay above zero.
        name: np.where(table > 0, table & 0xF8 | 4, 0).astype(np.uint8)
        for name, table in arrays.items()
        if name.startswith("rates.") and table.dtype == np.uint8
    }
    return _coarse(arrays) | pack("weights", weights) | rates


def _coarse(arrays: Arrays) -> Arrays:
    """Large tables of numbers, such as a network's, with fewer bits. Cut-offs keep theirs."""

    def coarse(name: str, table: Array) -> Array:
        if table.dtype == np.int8 and (step := BYTE_STEPS.get(name.rpartition(".")[2])):
            return (np.rint(table / np.float32(step)) * step).astype(np.int8)
        is_exact = table.dtype != np.float32 or table.size < LEAST_ROUNDED or "cutoffs" in name
        return table if is_exact else rounded(table, DENSE_BITS + 3 * ("weights" in name))

    return {name: coarse(name, table) for name, table in arrays.items()}


def _featurizer(arrays: Arrays, kept: Level) -> Arrays:
    """A long synonym is nearly always a systematic chemical name, which texts hardly use."""
    own = under("analyzer.dictionary", arrays)
    if "concepts.bounds" not in own:
        return arrays
    lengths = np.diff(own["matcher.bounds"])
    is_kept = lengths <= kept.synonym
    is_kept[row_numbers(own["bounds"])[own["kinds"] != CONCEPT_TERM]] = True
    is_kept[row_numbers(own["concepts.bounds"])[own["concepts.kinds"] == PREFERRED_TERM]] = True
    found = {}
    for start, columns in (
        ("", ("headings", "kinds")), ("concepts.", ("headings", "kinds")), ("matcher.", ("words",)),
    ):  # fmt: skip
        counts = np.diff(own[f"{start}bounds"])
        found[f"{start}bounds"] = offsets(counts[is_kept])
        found |= {start + name: own[start + name][np.repeat(is_kept, counts)] for name in columns}
    anchors = by_rarest_word(
        found["matcher.words"], found["matcher.bounds"], len(own["matcher.keys"])
    )
    return arrays | nest("analyzer.dictionary", found | nest("matcher", anchors))


def _mapping(arrays: Arrays, kept: Level) -> Arrays:
    """Its measures are only shown, and to no more than three places."""
    table = table_from(arrays["table"]).combine_chunks()
    means = table["mean_scores"].chunk(0)
    columns = {name: pc.round(table[name], 3) for name in ("precision", "recall")}
    columns["mean_scores"] = pa.MapArray.from_arrays(
        means.offsets, means.keys, pc.round(means.items, 3), type=means.type
    )
    table = pa.table([columns.get(name, table[name]) for name in table.column_names], table.schema)
    return arrays | {"table": table_bytes(table)}
