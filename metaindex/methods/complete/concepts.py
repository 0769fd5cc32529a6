"""Proposes supplementary concepts, from the dictionary and from neighbours, with their evidence."""

import numpy as np
import pyarrow.compute as pc

from metaindex.arrays import Matrix, keep_entries, pattern, row_numbers, unpack, with_data
from metaindex.mesh.check_tags import HUMANS
from metaindex.mesh.complete import CONCEPTS
from metaindex.methods.complete.scene import Proposals, Scene
from metaindex.methods.ranker.inputs import Inputs, squashed
from metaindex.methods.ranker.pairs import poll, values_at
from metaindex.text import mentions

LEAST_VOTE = 0.04
# Most gene products have a concept for each species, named `BRCA1 protein, human` and so on.
SPECIES = {", human": HUMANS, ", mouse": "D051379", ", rat": "D051381"}


def named_concepts(matched: Matrix) -> Matrix:
    """True where one of a concept's own terms is in the text, and not inside a longer term."""
    counts = mentions.fields(matched)[:, [mentions.IN_TITLE, mentions.IN_ABSTRACT]]
    return pattern(keep_entries(matched, counts.max(axis=1) > 0), bool)


def propose_concepts(scene: Scene) -> Proposals:
    complete, matched = scene.batch.complete, scene.batch.concepts
    votes = Matrix(scene.voters(CONCEPTS) @ unpack(CONCEPTS, scene.shared))
    votes = keep_entries(votes, votes.data >= LEAST_VOTE)
    matrix = Matrix((votes + pattern(matched)).sorted_indices())
    rows, concepts = row_numbers(matrix.indptr), matrix.indices
    found = mentions.fields(with_data(matrix, values_at(matrix, matched))).astype(np.float32)
    flags = found[:, mentions.FLAGS].astype(np.uint8)
    uses, matches, confirmed = (
        scene.rates[f"{CONCEPTS}.{name}"][concepts] for name in ("uses", "matched", "confirmed")
    )
    mapped = complete.mapped
    total, peak = poll(matrix, scene.ranked, mapped)
    mapped_count = mapped.indptr[concepts + 1] - mapped.indptr[concepts]
    names = complete.concepts["name"].take(concepts)
    own_species, species = np.zeros((2, len(rows)), np.float32)
    chances = scene.chances_of(list(SPECIES.values()))
    for ending, chance in zip(SPECIES, chances.values(), strict=True):
        is_own = np.asarray(pc.ends_with(names, ending))
        own_species, species = own_species + is_own * chance[rows], species + is_own
    is_named = values_at(matrix, named_concepts(matched))
    columns = {
        "matches in the title": squashed(found[:, mentions.IN_TITLE], 1),
        "matches in the abstract": squashed(found[:, mentions.IN_ABSTRACT], 2),
        "matches inside longer terms": squashed(found[:, mentions.NESTED], 2),
        "matches of its gene symbol": squashed(found[:, mentions.AS_CONCEPT], 2),
        "uses of its abbreviation": squashed(found[:, mentions.ABBREVIATED], 2),
        "first match": found[:, mentions.FIRST] / 255,
        "last match": found[:, mentions.LAST] / 255,
        "gene symbol in the title": flags & mentions.CONCEPT_IN_TITLE > 0,
        "preferred term": flags & mentions.PREFERRED > 0,
        "spelled out": flags & mentions.SPELLED_OUT > 0,
        "several words": flags & mentions.SEVERAL_WORDS > 0,
        "concepts named": squashed(np.bincount(rows, is_named)[rows], 4),
        "votes": np.sqrt(values_at(matrix, votes)),
        "uses": np.log1p(uses) / 7,
        "matches in training": np.log1p(matches) / 8,
        "precision of its matches": np.sqrt((confirmed + 0.3) / (matches + 1)),
        "share of uses with no match": (uses - confirmed) / (uses + 1),
        "best mapped heading": np.sqrt(peak),
        "mean mapped heading": np.sqrt(total / np.maximum(mapped_count, 1)),
        "mapped headings": mapped_count / 4,
        "is of one species": species,
        "is of another species": np.asarray(pc.match_substring(names, " protein, "))
        & (species == 0),
        "chance of its species": own_species,
        "length of its name": np.asarray(pc.utf8_length(names)) / 80,
    }
    columns |= {name: column[rows] for name, column in (chances | scene.of_citations).items()}
    first_heading = np.append(mapped.indices, 0)[mapped.indptr[concepts]]
    groups = scene.shared["categories"][first_heading]
    return Proposals(with_data(matrix, is_named.astype(np.float32)), Inputs.of(columns), groups)
