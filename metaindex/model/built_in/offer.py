"""Decides whether the built-in model can help a training, and prepares it for that."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array, Arrays, nest
from metaindex.mesh.complete import PARTS
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.methods.registry import Recipe
from metaindex.model.built_in import METHOD
from metaindex.model.file import ModelFile, as_arrays
from metaindex.model.indexer import Indexer
from metaindex.selection.settings import Settings

# A larger corpus gains too little for twice the time of scoring.
MOST_CITATIONS = 100_000
# A vocabulary is MeSH if it has this many headings, and this share of them are.
LEAST_HEADINGS, LEAST_MESH = 100, 0.5
# The share of the training citations that must be new to it.
LEAST_UNSEEN = 0.1
# With fewer citations than this for each part, a model uses the built-in one's second stage.
LEAST_FOR_OWN_PARTS = 5_000

RECIPES: list[Recipe] = [
    {"name": METHOD, "kind": "made", "options": {}},
    {"name": f"{RANKER}+{METHOD}", "kind": "informed", "options": {"source": METHOD}},
]


def may_help(settings: Settings, vocabulary: Vocabulary, citations: int) -> bool:
    """What can be told without opening it."""
    is_wanted = settings.built_in and settings.default == RANKER
    return is_wanted and citations <= MOST_CITATIONS and len(vocabulary) >= LEAST_HEADINGS


def is_mesh(vocabulary: Vocabulary, model: Indexer) -> bool:
    return bool((_theirs(vocabulary, model) >= 0).mean() >= LEAST_MESH)


def with_its_headings(records: pa.Table, model: Indexer) -> pa.Table:
    """For a workspace with no MeSH file: the model's MeSH, and the records that are not in it."""
    own = Vocabulary.from_records(records)
    others = records.filter(
        pc.invert(pc.is_in(records["ui"], own.descriptors["ui"].filter(_theirs(own, model) >= 0)))
    )
    return pa.concat_tables([model.vocabulary.descriptors.cast(records.schema), others]).sort_by(
        "ui"
    )


def terms(model: Indexer | None, facts: Arrays, citations: int, completes: bool) -> dict[str, Any]:
    """What it is to do in a training, as the manifest records it. `facts` are the survey's."""
    if model is None:
        return {}
    seen = int(facts["seen"][0])
    competes = citations - seen >= LEAST_UNSEEN * citations
    has_few = max(facts[part][1] for part in PARTS) < LEAST_FOR_OWN_PARTS
    lends_parts = bool(competes and completes and has_few and model.completer)
    return {
        "id": model.manifest["id"],
        "seen": seen,
        "competes": competes,
        "completes": lends_parts,
    }


def method_arrays(vocabulary: Vocabulary, model: Indexer) -> Arrays:
    """What `BuiltIn` stores. A heading is matched by its UI, or failing that by its name."""
    theirs, ours = _theirs(vocabulary, model), np.full(len(model.vocabulary), -1, np.int32)
    ours[theirs[theirs >= 0]] = np.flatnonzero(theirs >= 0)
    same = np.array([vocabulary.numbers.get(ui, -1) for ui in model.vocabulary.uis], np.int32)
    whole = as_arrays(ModelFile(model.manifest, model.parts))
    return {"ours": np.where(same >= 0, same, ours)} | nest("model", whole)


def _theirs(vocabulary: Vocabulary, model: Indexer) -> Array:
    """The model's number of each heading, or -1."""
    known = model.vocabulary
    found = (
        known.numbers[ui] if ui in known.numbers else known.find(name)
        for ui, name in zip(vocabulary.uis, vocabulary.names, strict=True)
    )
    return np.array([-1 if number is None else number for number in found])
