"""Proposes subheadings for each assigned heading, and measures the evidence for each pair."""

import numpy as np

from metaindex.arrays import Array, csr, offsets, ranks_in_row, sigmoid
from metaindex.mesh.complete import SUBHEADINGS
from metaindex.mesh.publication_types import PUBLICATION_TYPES
from metaindex.methods.complete.scene import Proposals, Scene, scaled_margins
from metaindex.methods.complete.text_models import FAMILIES
from metaindex.methods.ranker.inputs import Inputs, side_by_side, squashed

# Pairs less promising than this are not scored.
LEAST_PROMISE = 0.004


def propose_subheadings(scene: Scene) -> Proposals:
    headings, rates, shared = scene.assigned.indices, scene.rates, scene.shared
    own, branch = (rates[f"{SUBHEADINGS}.{name}"][headings] for name in ("own", "branch"))
    count, families = own.shape[1], shared["families"][headings]
    by_family = scene.margins[:, len(PUBLICATION_TYPES) :].reshape(-1, len(FAMILIES), count)
    margins = by_family[scene.rows, families]
    usual = (own * np.float32(1 / 255)) ** 2
    # A rough chance, which shortlists: the usual rate, up to doubled or cut to nothing by the text.
    promise = usual * sigmoid(3 * margins + 1) * 2
    at, subheadings = np.nonzero((promise >= LEAST_PROMISE) & _allowed(scene, branch))
    # `at` is each pair's place among the assigned headings.
    cells, rows = at * count + subheadings, scene.rows[at]
    promise, margins = promise.ravel()[cells], margins.ravel()[cells]
    by_heading = csr(promise, subheadings, offsets(np.bincount(at, minlength=len(own))), count)
    joint = promise * scene.assigned.data[at]
    # The citation's other headings may have a better claim to the subheading.
    in_citation = rows * count + subheadings
    claims = np.bincount(in_citation, joint)[in_citation]
    best_margins = by_family.max(axis=1).ravel()[in_citation]
    columns = {
        "pair's promise": np.sqrt(promise / 2),
        "share of the heading's promise": promise / np.bincount(at, promise)[at],
        "rank for the heading": np.log1p(ranks_in_row(by_heading)) / 3,
        "share of the subheading's claims": joint / np.maximum(claims, 1e-9),
        "the subheading's claims": squashed(claims, 0.5),
        "text margin": scaled_margins(margins),
        "best text margin of any family": scaled_margins(best_margins),
        "usual rate": own.ravel()[cells] / np.float32(255),
        "branch's rate": branch.ravel()[cells] / np.float32(255),
    }
    of_headings = {"uses": np.log1p(rates[f"{SUBHEADINGS}.uses"][headings]) / 10}
    for name in ("headings", "categories", "families"):
        votes, total = scene.votes(SUBHEADINGS, shared[name])
        votes = votes.ravel()[cells]
        columns[f"votes of like {name}"] = np.sqrt(squashed(votes, 1))
        columns[f"rate among like {name}"] = np.sqrt(votes / (total[at, 0] + 0.02))
        of_headings[f"weight of like {name}"] = np.sqrt(squashed(total[:, 0], 1))
    inputs = side_by_side(
        Inputs.of(columns),
        side_by_side(Inputs.of(of_headings), scene.of_headings).take(at),
        Inputs.of(scene.of_citations).take(rows),
    )
    bounds = offsets(np.bincount(rows, minlength=len(scene.batch)))
    width = len(shared["headings"]) * count
    matrix = csr(squashed(joint, 0.5), headings[at] * count + subheadings, bounds, width)
    return Proposals(matrix, inputs, families[at] * count + subheadings)


def _allowed(scene: Scene, branch_rates: Array) -> Array:
    """For each assigned heading, the subheadings that it may take."""
    headings, listed = scene.assigned.indices, scene.batch.complete.listed_pairs
    if listed.any():
        # Beside headings that have lists, one with none takes only what it was seen with.
        allowed, seen = listed[headings], scene.rates[f"{SUBHEADINGS}.seen"][headings]
        allowed = np.where(allowed.any(axis=1, keepdims=True), allowed, seen)
    else:
        allowed = scene.rates[f"{SUBHEADINGS}.seen"][headings] | (branch_rates > 0)
    return allowed & ~np.isin(headings, scene.batch.vocabulary.check_tags)[:, None]
