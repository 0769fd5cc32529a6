"""Measures the evidence that each assigned heading is what the citation is mainly about."""

import numpy as np

from metaindex.arrays import ranks_in_row, with_data
from metaindex.mesh.complete import MAJOR_TOPICS
from metaindex.methods.complete.scene import Proposals, Scene
from metaindex.methods.ranker.inputs import Inputs, side_by_side, squashed


def propose_major_topics(scene: Scene) -> Proposals:
    assigned, rates, rows = scene.assigned, scene.rates, scene.rows
    headings = assigned.indices
    own, branch = (rates[f"{MAJOR_TOPICS}.{name}"][headings, 0] / 255 for name in ("own", "branch"))
    columns = {
        "usual rate": own,
        "branch's rate": branch,
        "uses": np.log1p(rates[f"{MAJOR_TOPICS}.uses"][headings]) / 10,
    }
    for name in ("headings", "categories"):
        votes, total = (each[:, 0] for each in scene.votes(MAJOR_TOPICS, scene.shared[name]))
        columns[f"votes of like {name}"] = np.sqrt(squashed(votes, 1))
        columns[f"rate among like {name}"] = votes / (total + 0.02)
        columns[f"weight of like {name}"] = np.sqrt(squashed(total, 1))
    in_title = scene.of_headings.column("coverage in the title") / 255
    promise = assigned.data * own**2 * (0.25 + 0.75 * in_title**2)
    columns["promise of a star"] = np.sqrt(promise)
    columns["rank of the promise"] = np.log1p(ranks_in_row(with_data(assigned, promise))) / 4
    # Stars are few, so headings compete for them: with all the others, and with those like them.
    like = {
        "citation": np.zeros_like(rows),
        "family": scene.shared["families"][headings],
        "category": scene.shared["categories"][headings],
    }
    for name, kinds in like.items():
        cells = rows.astype(np.int64) * assigned.shape[1] + kinds
        groups = np.unique(cells, return_inverse=True)[1]
        others = np.bincount(groups, promise)[groups] - promise
        columns[f"others' promise in the {name}"] = squashed(others.clip(0), 1)
    of_citations = side_by_side(Inputs.of(scene.of_citations), scene.of_texts)
    inputs = side_by_side(Inputs.of(columns), scene.of_headings, of_citations.take(rows))
    matrix = with_data(assigned, promise.astype(np.float32))
    is_check_tag = np.isin(headings, scene.batch.vocabulary.check_tags)
    return Proposals(matrix, inputs, like["category"]).keep(~is_check_tag)
