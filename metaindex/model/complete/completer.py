"""Completes a record: adds types and concepts to its headings, then subheadings and stars."""

import dataclasses

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    csr,
    keep_entries,
    ranks_in_row,
    under,
    unpack,
    with_data,
)
from metaindex.formats.io.bundle import table_from
from metaindex.mesh.complete import (
    CONCEPTS,
    MAJOR_TOPICS,
    SUBHEADINGS,
    TYPES,
    CompleteVocabulary,
    owners_of,
)
from metaindex.methods.complete.parts import PARTS, RIVALS, probabilities, rivals_pass
from metaindex.methods.complete.scene import Proposals, Scene
from metaindex.methods.complete.text_models import text_margins
from metaindex.methods.ranker.operating_points import BALANCED, BETAS, BROAD, RANKER
from metaindex.methods.ranker.pairs import poll, relay, values_at
from metaindex.model.predictions import Predictions
from metaindex.text.batch import Batch


class Completer:
    """`is_open` marks the headings that a concept may bring, and `by_concept` is their method."""

    def __init__(
        self, arrays: Arrays, ranker: Arrays, complete: CompleteVocabulary, is_open: Array,
        by_concept: int,
    ) -> None:  # fmt: skip
        self.arrays, self.complete = arrays, complete
        self.mapping = table_from(arrays["mapping"])
        self.parts: list[str] = pc.unique(self.mapping["part"]).to_pylist()
        self.weights = unpack("weights", arrays)
        self._likely, self._is_open, self._by_concept = (
            ranker[f"cutoffs.{BROAD}"],
            is_open,
            by_concept,
        )
        methods = np.asarray(pc.index_in(self.mapping["method"], pa.array(RIVALS)))
        self._chosen = {p: methods[np.asarray(self.mapping["part"]) == p] for p in self.parts}

    def at_work_on(self, batch: Batch) -> tuple["Completer", Batch]:
        """The completer that does the work, and the batch as that one reads it."""
        return self, batch

    def scene(self, batch: Batch) -> Scene:
        """Of a batch that the ranker has scored, with the headings that it thinks likely."""
        ranked = _within(batch.scores[RANKER], batch.shape[1])
        likely = keep_entries(ranked, ranked.data >= self._likely[ranked.indices])
        return Scene(
            batch, ranked, likely, batch.notes["evidence"], batch.notes["neighbours"],
            text_margins(batch, self.weights),
            under("shared", self.arrays), under("rates", self.arrays),
        )  # fmt: skip

    def apply(self, batch: Batch, given: Predictions, cutoff: str | float) -> Predictions:
        """`cutoff` is an operating point or a score."""
        scene, width = self.scene(batch), batch.shape[1]
        parts, chances = {}, {}
        for part in self._among(TYPES, CONCEPTS):
            parts[part], chances[part] = self._decide(part, PARTS[part].propose(scene), cutoff)
        if TYPES in parts:
            types = parts[TYPES]
            rivals = relay(types, types, unpack("exclusive_types", self.arrays))[1]
            types = keep_entries(types, types.data > rivals)
            given, parts[TYPES] = self._type_or_topic(given, types)
        if CONCEPTS in parts:
            given = self._with_mapped_headings(given, parts[CONCEPTS])

        # Headings are weighed among all the likely ones, as in training, whichever are assigned.
        assigned = _within(given.scores, width)
        weighed = scene.assigned.maximum(assigned).sorted_indices()
        scene = dataclasses.replace(scene, assigned=weighed)
        for part in self._among(SUBHEADINGS, MAJOR_TOPICS):
            proposals = PARTS[part].propose(scene)
            proposals = proposals.keep(values_at(owners_of(proposals.matrix, width), assigned) > 0)
            # Headings that are newer than the model widen the matrices, and take neither part.
            wider = proposals.matrix.shape[1] // width * given.scores.shape[1]
            found = self._decide(part, proposals, cutoff)
            parts[part], chances[part] = (_within(matrix, wider) for matrix in found)
        return given._replace(parts=parts, chances=chances)

    def with_a_heading(self, concepts: Matrix, headings: Matrix) -> Matrix:
        """A concept goes where all the headings that it is mapped to have been left out."""
        mapped = self.complete.mapped
        has_none = mapped.indptr[concepts.indices] == mapped.indptr[concepts.indices + 1]
        return keep_entries(concepts, has_none | (poll(concepts, headings, mapped)[0] > 0))

    def _among(self, *parts: str) -> list[str]:
        return [part for part in parts if part in self.parts]

    def _decide(
        self, part: str, proposals: Proposals, cutoff: str | float
    ) -> tuple[Matrix, Matrix]:
        """What is assigned, and all the scores."""
        scores = probabilities(under(f"{part}.network", self.arrays), proposals)
        if not isinstance(cutoff, str):
            return keep_entries(scores, scores.data >= cutoff), scores
        cutoffs, chosen = under(f"{part}.cutoffs", self.arrays), self._chosen[part]
        passes = rivals_pass(scores.data, proposals.matrix.data, cutoffs)
        passes = passes[chosen[scores.indices % len(chosen)], np.arange(scores.nnz)]
        if part == MAJOR_TOPICS:
            # Every MEDLINE record has a star.
            passes |= ranks_in_row(scores) == 0
        if cutoff != BALANCED:
            # As for headings, precise only drops and broad only adds.
            at_point = scores.data >= cutoffs[cutoff]
            passes = passes & at_point if BETAS[cutoff] < 1 else passes | at_point
        return keep_entries(scores, passes), scores

    def _with_mapped_headings(self, given: Predictions, concepts: Matrix) -> Predictions:
        """An added heading takes the score of the surest concept that is mapped to it."""
        mapped = self.complete.mapped
        reached = Matrix((concepts @ mapped).sorted_indices())
        reached = with_data(reached, relay(reached, concepts, mapped)[1])
        reached = keep_entries(reached, self._is_open[reached.indices])
        return given.with_more(_within(reached, given.scores.shape[1]), self._by_concept)

    def _type_or_topic(self, given: Predictions, types: Matrix) -> tuple[Predictions, Matrix]:
        """A paper is a trial or is about trials. Where both are assigned, the surer stays."""
        headings, twins = given.scores, self.complete.as_topics[types.indices]
        # A type with no such heading is moved to a column past them all.
        moved = np.where(twins >= 0, twins, headings.shape[1])
        as_topics = csr(types.data, moved, types.indptr, headings.shape[1] + 1)
        widened = _within(headings, as_topics.shape[1])
        return (
            given.keep(headings.data >= values_at(widened, as_topics)),
            keep_entries(types, types.data > values_at(as_topics, widened)),
        )


def _within(matrix: Matrix, width: int) -> Matrix:
    """The same entries in a matrix of another width, less any that lie beyond it."""
    matrix = keep_entries(matrix, matrix.indices < width)
    return csr(matrix.data, matrix.indices, matrix.indptr, width)
