"""The ranker: calibrated probabilities for candidates, from all the evidence for each.

A first network estimates each candidate alone. A second sees it among the likely others. Both
learn only from held-out evidence. For cross-validation, each half of the citations is scored by
networks trained on the other half.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from metaindex.arrays import (
    Array,
    Arrays,
    Matrix,
    keep_entries,
    nest,
    pack,
    row_numbers,
    sigmoid,
    under,
    unpack,
    with_data,
)
from metaindex.mesh.policy import observed_implications
from metaindex.methods.base import SharedFoldsMethod, decisions, joined
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.plan import Plan, Task
from metaindex.methods.ranker.candidates import WHOLE, evidence_in
from metaindex.methods.ranker.context import citation_columns, context_columns, heading_structure
from metaindex.methods.ranker.eras import IS_DATED, count_eras, may_be_too_early
from metaindex.methods.ranker.evidence import Evidence
from metaindex.methods.ranker.inputs import (
    Inputs,
    format_1_names,
    names_array,
    names_from,
    side_by_side,
)
from metaindex.methods.ranker.network import log_odds, train_network
from metaindex.methods.ranker.operating_points import BALANCED, IMPLICATIONS, RANKER, fit_cutoffs
from metaindex.methods.ranker.pairs import values_at
from metaindex.methods.ranker.svm import example_parts, held_out_scores
from metaindex.text.analyzer import YEAR
from metaindex.text.batch import Batch

HALVES, FINAL, SCORES = "ranker/halves", "ranker/final", "ranker/scores"
# The networks gain little from more citations than this.
MOST_CITATIONS = 120_000
# Candidates less likely than this after the first network go no further.
LEAST_ESTIMATE = 0.01
FIRST_HIDDEN, FIRST_PASSES = (32,), 0.5
# A pass sees all wrong candidates that were estimated this likely, and fewer of the rest.
HARD_ESTIMATE, LEAST_SHARE = 0.25, 0.1
INPUT_NAMES = "input_names"


@dataclass
class Ranker(SharedFoldsMethod):
    hidden: tuple[int, ...] = (128, 32)
    passes: float = 4.0

    name = RANKER
    inputs = ("candidates", "svm")
    by_heading = False
    reads_all_headings = has_points = True

    def __post_init__(self) -> None:
        if not self.hidden or min(self.hidden) < 1 or self.passes <= 0:
            raise ValueError("hidden needs at least one layer, and passes must be above 0")

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        evidence = batch.notes["evidence"]
        inputs = _first_inputs(evidence, values_at(evidence.pairs, batch.scores["svm"]))
        companions = unpack("companions", batch.notes["statistics"])
        return _probabilities(model, evidence.pairs, inputs, companions, under("structure", model))

    def cutoffs(self, model: Arrays, headings: Array) -> Array:
        return model[f"cutoffs.{BALANCED}"][headings]

    def tasks(self, plan: Plan) -> list[Task]:
        return [
            Task(FINAL, partial(self._train, (0, 1)), 20.0, wave=2),
            *(Task(HALVES, partial(self._train, (half,)), 10.0, wave=2) for half in (0, 1)),
            *(Task(SCORES, partial(_score_parts, piece), wave=3) for piece in plan.slices(50_000)),
        ]

    def held_out(
        self, corpus: FoldedCorpus, repeat: int, headings: Array, earlier: Mapping[str, Matrix]
    ) -> Matrix:
        return assigned_above(corpus, fitted_cutoffs(corpus)[BALANCED], headings)

    def refit(self, corpus: FoldedCorpus, headings: Array) -> Arrays:
        model = nest("structure", _structure(corpus)) | nest("cutoffs", fitted_cutoffs(corpus))
        labels = corpus.labels[corpus.window_start :]
        model[IMPLICATIONS] = observed_implications(corpus.vocabulary, labels)
        return model | corpus.store.results(FINAL)[0]

    def _train(self, halves: tuple[int, ...], corpus: FoldedCorpus) -> Arrays:
        structure, stride = _structure(corpus), _stride(corpus)
        parts = []
        for at, part in enumerate(example_parts(corpus)):
            chosen = np.isin(part["citations"] % (2 * stride), np.multiply(halves, stride))
            chosen &= part["citations"] >= corpus.window_start
            if chosen.any():
                (examples,) = _part_inputs(corpus, at, part, [chosen])
                parts.append((unpack("companions", part).copy(), *examples))

        def train(
            examples: list[tuple[Array, Matrix, Inputs]],
            hidden: Sequence[int],
            passes: float,
            guide: str,
        ) -> Arrays:
            columns = [_training_rows(corpus, structure, *example) for example in examples]
            inputs, groups, labels = map(np.concatenate, zip(*columns, strict=True))
            group_count, seed = int(structure["groups"].max()) + 1, corpus.seed
            foreseen = inputs[:, examples[0][2].names.index(guide)] / np.float32(255)
            shares = np.clip(foreseen / HARD_ESTIMATE, LEAST_SHARE, 1)
            network = train_network(
                inputs, groups, labels, group_count, hidden, passes, seed, shares
            )
            return network | {INPUT_NAMES: names_array(examples[0][2].names)}

        first = train([part[1:] for part in parts], FIRST_HIDDEN, FIRST_PASSES, "svm score")
        shortlisted = [
            (rows, *_second_inputs(first, pairs, inputs, companions, structure))
            for companions, rows, pairs, inputs in parts
        ]
        second = train(shortlisted, self.hidden, self.passes, "first estimate")
        return nest("first", first) | nest("second", second)


def assigned_above(
    corpus: FoldedCorpus, cutoffs: Array, headings: Array, group: str = SCORES
) -> Matrix:
    assigned = (
        decisions(keep_entries(scores, scores.data >= cutoffs[scores.indices]), rows)
        for scores, rows in held_out_parts(corpus, group)
    )
    return joined(assigned, headings, corpus)


def _first_inputs(evidence: Evidence, svm: Array) -> Inputs:
    svm = np.clip(svm, 1e-4, 1 - 1e-4)
    from_svm = Inputs.of({"svm score": svm, "svm log odds": np.log(svm / (1 - svm)) / 8 + 0.5})
    of_citations = evidence.of_citations.take(row_numbers(evidence.pairs.indptr))
    return side_by_side(evidence.of_pairs, from_svm, of_citations)


def _second_inputs(
    network: Arrays, pairs: Matrix, inputs: Inputs, companions: Matrix, structure: Arrays
) -> tuple[Matrix, Inputs]:
    first = _log_odds(network, pairs, inputs, structure)
    kept = sigmoid(first) > LEAST_ESTIMATE
    estimates = keep_entries(with_data(pairs, sigmoid(first)), kept)
    own = {"first log odds": first[kept] / 10 + 0.5, "first estimate": estimates.data}
    doubts = with_data(pairs, inputs.column("svm score") / np.float32(255) - sigmoid(first))
    context = Inputs.of(own | context_columns(estimates, doubts, companions, structure))
    shared = Inputs.of(citation_columns(estimates, structure)).take(row_numbers(estimates.indptr))
    return estimates, side_by_side(inputs.take(kept), context, shared)


def _probabilities(
    networks: Arrays, pairs: Matrix, inputs: Inputs, companions: Matrix, structure: Arrays
) -> Matrix:
    pairs, inputs = _second_inputs(under("first", networks), pairs, inputs, companions, structure)
    return with_data(pairs, sigmoid(_log_odds(under("second", networks), pairs, inputs, structure)))


def _log_odds(network: Arrays, pairs: Matrix, inputs: Inputs, structure: Arrays) -> Array:
    if INPUT_NAMES in network:
        names = names_from(network[INPUT_NAMES])
    else:
        names = format_1_names(len(network["weights0"]))
    return log_odds(network, inputs.select(names), structure["groups"][pairs.indices])


def _training_rows(
    corpus: FoldedCorpus, structure: Arrays, rows: Array, pairs: Matrix, inputs: Inputs
) -> tuple[Array, Array, Array]:
    labels = values_at(pairs, corpus.labels[rows])
    counted = labels | ~corpus.predates(rows[row_numbers(pairs.indptr)], pairs.indices)
    # Undated text is most often new, so old citations must not speak for it.
    years = corpus.batch.take(rows).facts[row_numbers(pairs.indptr), YEAR]
    counted &= (inputs.column(IS_DATED) > 0) | ~may_be_too_early(
        years, pairs.indices, _eras(corpus)
    )
    groups = structure["groups"][pairs.indices]
    return inputs.values[counted], groups[counted], labels[counted].astype(np.float32)


def _stride(corpus: FoldedCorpus) -> int:
    return (len(corpus) - corpus.window_start) // MOST_CITATIONS + 1


def _structure(corpus: FoldedCorpus) -> Arrays:
    return corpus.store.cached("structure", lambda: heading_structure(corpus))


def _eras(corpus: FoldedCorpus) -> Arrays:
    def count() -> Arrays:
        window = corpus.window()
        return count_eras(window.batch.facts[:, YEAR], window.labels, corpus.vocabulary)

    return corpus.store.cached("eras", count)


def _part_inputs(
    corpus: FoldedCorpus, number: int, part: Arrays, masks: Sequence[Array]
) -> Iterator[tuple[Array, Matrix, Inputs]]:
    """For each mask of a part's citations: their rows, candidates and first inputs."""
    whole = evidence_in(part)
    svm = held_out_scores(corpus, number, whole.pairs)
    for chosen in masks:
        evidence, kept = whole.take(chosen), chosen[row_numbers(whole.pairs.indptr)]
        yield part["citations"][chosen], evidence.pairs, _first_inputs(evidence, svm[kept])


def _score_parts(piece: tuple[int, int], corpus: FoldedCorpus) -> Arrays:
    result: Arrays = {}
    parts, halves = corpus.store.results(WHOLE), corpus.store.results(HALVES)
    for at in range(piece[0], len(parts), piece[1]):
        part = parts[at]
        unseen = [part["citations"] // _stride(corpus) % 2 != half for half in (0, 1)]
        for half, (rows, pairs, inputs) in enumerate(_part_inputs(corpus, at, part, unseen)):
            companions = unpack("companions", part)
            scores = _probabilities(halves[half], pairs, inputs, companions, _structure(corpus))
            result |= pack(f"{at}-{half}", scores) | {f"{at}-{half}.rows": rows}
    return result


def held_out_parts(corpus: FoldedCorpus, group: str = SCORES) -> Iterator[tuple[Matrix, Array]]:
    """Probabilities, and their citations' rows: the ranker's, or those of a revision's `group`."""
    for result in corpus.store.results(group):
        for name, rows in result.items():
            if name.endswith(".rows"):
                yield unpack(name.removesuffix(".rows"), result), rows


def held_out_probabilities(corpus: FoldedCorpus, rows: Array) -> Matrix:
    """The ranker's, for some citations in ascending order."""
    matrices, found = [], []
    for scores, own in held_out_parts(corpus):
        places = np.flatnonzero(np.isin(own, rows))
        matrices.append(scores[places])
        found.append(own[places])
    return sparse.vstack(matrices, format="csr")[np.argsort(np.concatenate(found))]


def fitted_cutoffs(corpus: FoldedCorpus, group: str = SCORES) -> Arrays:
    def fit() -> Arrays:
        parts = []
        for scores, rows in held_out_parts(corpus, group):
            recent = np.flatnonzero(rows >= corpus.window_start)
            parts.append((scores[recent], corpus.labels[rows[recent]]))
        return fit_cutoffs(parts, corpus.positives, corpus.vocabulary.check_tags)

    return corpus.store.cached(f"cutoffs-{group.replace('/', '-')}", fit)
