"""How a candidate stands among the citation's other candidates, once each has a first estimate."""

import numpy as np

from metaindex.arrays import (
    Arrays,
    Matrix,
    keep_entries,
    pack,
    pattern,
    ranks_in_row,
    row_numbers,
    unpack,
)
from metaindex.mesh.tree import Tree
from metaindex.methods.corpus import Corpus
from metaindex.methods.ranker.inputs import Columns
from metaindex.methods.ranker.pairs import poll, relay

LIKELY, DOUBTED = 0.05, 0.25
# Headings this common get a bias of their own; the rest share that of their place in the tree.
OWN_GROUP_POSITIVES, MOST_OWN_GROUPS = 100, 2_000
COMMONEST = 16


def heading_structure(corpus: Corpus) -> Arrays:
    tree = Tree(corpus.vocabulary)
    groups = tree.categories.copy()
    by_frequency = np.argsort(-corpus.positives, kind="stable")
    own = by_frequency[:MOST_OWN_GROUPS]
    own = own[corpus.positives[own] >= OWN_GROUP_POSITIVES]
    groups[own] = groups.max() + 1 + np.arange(len(own))
    lineage = tree.lineage
    ancestors = keep_entries(lineage, lineage.indices != row_numbers(lineage.indptr))
    return {
        "groups": groups.astype(np.int32),
        "commonest": by_frequency[:COMMONEST],
        **pack("parents", pattern(tree.parents)),
        **pack("ancestors", pattern(ancestors)),
        **pack("namesakes", corpus.batch.featurizer.analyzer.dictionary.namesakes(len(groups))),
    }


def context_columns(
    estimates: Matrix, doubts: Matrix, companions: Matrix, structure: Arrays
) -> Columns:
    """Values from 0 to 1 for each entry of `estimates`, which holds probabilities.

    `doubts` has how far each candidate's estimate is below its SVM's score.
    """
    likely = keep_entries(estimates, estimates.data > LIKELY)
    columns = {"rank": np.log1p(ranks_in_row(estimates), dtype=np.float32) / 5}
    for direction, follow in (("from", relay), ("to", poll)):
        total, peak = follow(estimates, likely, companions)
        columns[f"sum {direction} companions"] = total / (total + 0.5)
        columns[f"peak {direction} companions"] = np.sqrt(peak)
    for below, above in (("children", "parent"), ("descendants", "ancestor")):
        links = unpack(f"{above}s", structure)
        columns[f"likely {below}"] = np.sqrt(relay(estimates, likely, links)[0] / 3)
        columns[f"likeliest {above}"] = np.sqrt(poll(estimates, likely, links)[1])
    # A model of format 1 has no namesakes.
    if "namesakes.data" in structure:
        columns["likeliest namesake"] = poll(estimates, likely, unpack("namesakes", structure))[1]
        parents = unpack("parents", structure)
        own = (
            estimates.data * (estimates.data > LIKELY) * np.diff(parents.indptr)[estimates.indices]
        )
        siblings = poll(estimates, Matrix(likely @ parents), parents)[0] - own
        columns["likely siblings"] = np.sqrt(np.maximum(siblings, 0) / 3)
        # The word that misled the SVM for Mice misled that for Animals too.
        doubted = keep_entries(doubts, doubts.data > DOUBTED)
        columns["doubted companion"] = relay(estimates, doubted, companions)[1]
        columns["doubted descendant"] = relay(estimates, doubted, unpack("ancestors", structure))[1]
    return columns


def citation_columns(estimates: Matrix, structure: Arrays) -> Columns:
    """For each citation, how many headings to expect, and the chances of the commonest."""
    expected = estimates @ np.ones(estimates.shape[1], np.float32)
    chances = np.sqrt(estimates[:, structure["commonest"]].toarray().T)
    commonest = {f"common heading {number}": chance for number, chance in enumerate(chances)}
    return {"expected headings": expected / 30} | commonest
