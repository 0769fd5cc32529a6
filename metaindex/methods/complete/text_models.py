"""Linear SVMs that read a citation's whole text: one for each publication type, and one for each
subheading within each family of headings, such as drug therapy of any disease."""

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    from_entries,
    keep_entries,
    kernel,
    offsets,
    pack,
    pattern,
    row_numbers,
    unpack,
)
from metaindex.mesh.complete import SUBHEADINGS, TYPES
from metaindex.mesh.publication_types import PUBLICATION_TYPES
from metaindex.mesh.tree import Tree
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.pruning import pruned_weights
from metaindex.methods.ranker.svm_solver import train_headings
from metaindex.text.bags import TITLE_BIT
from metaindex.text.batch import Batch, unit_rows

# Letters of the MeSH tree. The last family is all the rest.
FAMILIES = ("A", "B", "C", "D", "E", "G", "N", "")
# The solver's penalty, its passes, and the least weight that it keeps.
TYPE_OPTIONS, SUBHEADING_OPTIONS = (1.0, 5, 0.03), (0.25, 3, 0.03)
LEAST_POSITIVES = 5
# The margin of a model that had too few positives to be trained.
NEVER = -2.0


def families_of(tree: Tree) -> Array:
    letters = (places[0][0] if places else "" for places in tree.places)
    return np.array([FAMILIES.index(x if x in FAMILIES else "") for x in letters], np.int32)


def model_count(subheading_count: int) -> int:
    """The types' models come first, then each family's."""
    return len(PUBLICATION_TYPES) + len(FAMILIES) * subheading_count


def text_features(batch: Batch) -> Matrix:
    """`batch.vectors`, then the wording that only the types' models read. A study's design shows
    in common words, in their tense and number, which stems and TF-IDF would hide."""
    words = batch.word_counts
    in_title = pattern(keep_entries(words, words.data & TITLE_BIT > 0))
    wording = [batch.words, in_title * np.float32(1.5), batch.bigrams * np.float32(0.7)]
    return sparse.hstack([batch.vectors, unit_rows(sparse.hstack(wording, "csr"))], "csr")


def train_text_models(
    piece: tuple[int, int], corpus: FoldedCorpus, rows: Array, families: Array
) -> Arrays:
    """Trains a share of the models on `rows`, and gives those rows' held-out margins."""
    batch, count = corpus.batch.take(rows), len(corpus.batch.complete.subheadings)
    pairs, has_pairs = corpus.complete_labels[SUBHEADINGS].take(rows)
    types, has_types = corpus.complete_labels[TYPES].take(rows)
    headings, subheadings = np.divmod(pairs.indices, count)
    of_pairs = len(PUBLICATION_TYPES) + families[headings] * count + subheadings
    positive = np.zeros((model_count(count), len(rows)), bool)
    positive[types.indices, row_numbers(types.indptr)] = True
    positive[of_pairs, row_numbers(pairs.indptr)] = True
    # A citation teaches a family's models only if it has a heading of that family.
    labels = corpus.labels[rows]
    teaches = np.zeros((len(FAMILIES), len(rows)), bool)
    teaches[families[labels.indices], row_numbers(labels.indptr)] = True
    teaches &= has_pairs

    # The solver takes rows of unit length, and `text_features` joins two such.
    scale = np.float32(0.5**0.5)
    features, folds = text_features(batch) * scale, corpus.parts[0][rows]
    width = features.shape[1]
    models = np.flatnonzero(positive.sum(axis=1) >= LEAST_POSITIVES)[piece[0] :: piece[1]]
    margins = np.empty((len(models), len(rows)), np.float16)
    weights = [Matrix((0, width + 1), dtype=np.float32)]
    for at, model in enumerate(models):
        family = (model - len(PUBLICATION_TYPES)) // count
        if family < 0:
            read, is_example, options = features, has_types, TYPE_OPTIONS
        else:
            read, is_example, options = batch.vectors, teaches[family], SUBHEADING_OPTIONS
        margins[at], values, columns, bounds = train_headings(
            read.indptr, read.indices, read.data, width, offsets([len(rows)]),
            np.arange(len(rows), dtype=np.int32), np.where(positive[model], 1, -1).astype("f4"),
            np.where(is_example, 1 << folds, 0xFF).astype(np.uint8), folds,
            np.array([model + corpus.seed]), *options,
        )  # fmt: skip
        values[(columns < width) & (family < 0)] *= scale
        weights.append(pruned_weights(csr(values, columns, bounds, width + 1), columns == width, 0))
    return {"models": models, "margins": margins, **pack("weights", sparse.vstack(weights, "csr"))}


def joined_weights(blocks: list[Arrays], count: int) -> Matrix:
    """Features by models. The last row is the biases."""
    models = np.concatenate([block["models"] for block in blocks])
    weights = sparse.vstack([unpack("weights", block) for block in blocks], format="coo")
    untrained = np.setdiff1d(np.arange(count), models)
    return from_entries(
        np.append(weights.data, np.full(len(untrained), NEVER, np.float32)),
        np.append(weights.col, np.full(len(untrained), weights.shape[1] - 1)),
        np.append(models[weights.row], untrained),
        (weights.shape[1], count),
    )


def held_out_margins(blocks: list[Arrays], places: Array, count: int) -> Array:
    """Citations by models, for some places among the rows that the blocks were trained on."""
    margins = np.full((count, len(places)), NEVER, np.float32)
    for block in blocks:
        margins[block["models"]] = block["margins"][:, places]
    return np.ascontiguousarray(margins.T)


def text_margins(batch: Batch, weights: Matrix) -> Array:
    vectors = text_features(batch)
    margins = np.tile(weights[[-1]].toarray(), (vectors.shape[0], 1))
    _add_products(
        vectors.indptr, vectors.indices, vectors.data,
        weights.indptr, weights.indices, weights.data, margins,
    )  # fmt: skip
    return margins


@kernel
def _add_products(
    indptr: Array, features: Array, values: Array, bounds: Array, models: Array, weights: Array,
    margins: Array,
) -> None:  # fmt: skip
    for row in range(len(margins)):
        own = margins[row]
        for entry in range(indptr[row], indptr[row + 1]):
            feature, value = features[entry], values[entry]
            for at in range(np.uint64(bounds[feature]), np.uint64(bounds[feature + 1])):
                own[np.uint32(models[at])] += value * weights[at]
