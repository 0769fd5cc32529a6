"""The second stage's training tasks, which run in the same waves as the first stage's.

Its networks learn only from held-out evidence: the ranker's held-out headings, neighbours and
rates from other folds, and text models that did not see the citation. For cross-validation, each
half of the citations is scored by networks trained on the other half.
"""

from collections.abc import Sequence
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
    under,
    unpack,
    with_data,
)
from metaindex.mesh.complete import MAJOR_TOPICS, SUBHEADINGS, TYPES, owners_of
from metaindex.mesh.tree import Tree
from metaindex.methods.complete import text_models
from metaindex.methods.complete.parts import PARTS, PLAIN, probabilities, train_part
from metaindex.methods.complete.publication_types import exclusive_types
from metaindex.methods.complete.rates import count_rates
from metaindex.methods.complete.scene import Proposals, Scene
from metaindex.methods.corpus import FoldedCorpus
from metaindex.methods.neighbours import Neighbours
from metaindex.methods.plan import Plan, Task
from metaindex.methods.ranker import method as ranker
from metaindex.methods.ranker.candidates import WHOLE, evidence_in
from metaindex.methods.ranker.inputs import Inputs
from metaindex.methods.ranker.operating_points import BALANCED, BETAS, BROAD, best_cutoffs
from metaindex.methods.ranker.pairs import values_at

TEXT_MODELS = "complete/text"
# The text models and networks learn from this many of the newest labelled citations, at most.
MOST_CITATIONS = 60_000
MOST_TEXT_TASKS = 16


def complete_tasks(plan: Plan, parts: Sequence[str]) -> list[Task]:
    count = min(plan.partitions, MOST_TEXT_TASKS) if parts else 0
    tasks = [Task(TEXT_MODELS, partial(_train_text, (at, count)), 3.0, 1) for at in range(count)]
    for part in parts:
        cost = 8.0 if part == SUBHEADINGS else 2.0
        tasks.append(Task(_final(part), partial(_train, part, None), cost, wave=4))
        tasks += [Task(_halves(part), partial(_train, part, h), cost / 2, wave=4) for h in (0, 1)]
    return tasks


def fit_complete(parts: Sequence[str], corpus: FoldedCorpus) -> Arrays:
    """The stored model, all but the choice of methods."""
    weights = text_models.joined_weights(_text_blocks(corpus), _model_count(corpus))
    model = pack("weights", weights) | nest("shared", _shared(corpus))
    model |= nest("rates", _rates(corpus, None))
    model |= pack("exclusive_types", exclusive_types(unpack(TYPES, _shared(corpus))))
    for part in parts:
        model |= nest(f"{part}.network", corpus.store.results(_final(part))[0])
        model |= nest(f"{part}.cutoffs", cutoffs_of(part, corpus))
    return model


def held_out(part: str, corpus: FoldedCorpus) -> tuple[Array, Matrix, Matrix, Matrix]:
    """Rows of the corpus, and for those the network's scores, the plain scores, and the labels."""
    halves = list(corpus.store.results(_halves(part)))
    rows = np.concatenate([half["rows"] for half in halves])
    scores, plain = (
        sparse.vstack([unpack(name, half) for half in halves], format="csr")
        for name in ("scores", PLAIN)
    )
    return rows, scores, plain, corpus.complete_labels[part].matrix[rows]


def reachable(part: str, corpus: FoldedCorpus, rows: Array, items: Matrix, point: str) -> Array:
    """False for subheadings and stars of headings that the ranker withholds at a point."""
    if part not in (SUBHEADINGS, MAJOR_TOPICS):
        return np.ones(items.nnz, bool)
    ranked = _ranked(corpus)[np.searchsorted(_sample(corpus), rows)]
    owners = owners_of(items, ranked.shape[1])
    return values_at(owners, ranked) >= ranker.fitted_cutoffs(corpus)[point][owners.indices]


def cutoffs_of(part: str, corpus: FoldedCorpus) -> Arrays:
    """The network's cut-off at each operating point, and the plain score's at the balanced one."""
    rows, scores, plain, labels = held_out(part, corpus)

    def best(items: Matrix, point: str) -> Array:
        items = keep_entries(items, reachable(part, corpus, rows, items, point))
        cutoffs = best_cutoffs([(items, labels)], np.ones(items.shape[1], np.float32))
        return cutoffs[[list(BETAS).index(point)]]

    return {point: best(scores, point) for point in BETAS} | {PLAIN: best(plain, BALANCED)}


def _final(part: str) -> str:
    return f"complete/{part}/final"


def _halves(part: str) -> str:
    return f"complete/{part}/halves"


def _train_text(piece: tuple[int, int], corpus: FoldedCorpus) -> Arrays:
    families = _shared(corpus)["families"]
    return text_models.train_text_models(piece, corpus, _sample(corpus), families)


def _train(part: str, half: int | None, corpus: FoldedCorpus) -> Arrays:
    """The final network; or a half's scores, from a network trained on the other half."""
    numbers = range(len(corpus.store.results(WHOLE)))
    # Tasks that start together begin at opposite ends, so that neither waits for the other.
    made = {at: _examples(part, at, corpus) for at in numbers[:: 1 if half is None else -1]}
    pieces = [made[at] for at in numbers]
    rows, groups = (np.concatenate([p[name] for p in pieces]) for name in ("rows", "groups"))
    matrix = sparse.vstack([unpack("matrix", piece) for piece in pieces], format="csr")
    tables = [Inputs.load(under("inputs", piece)) for piece in pieces]
    inputs = Inputs(tables[0].names, np.concatenate([table.values for table in tables]))
    # Halves are dealt among the labelled rows, so that neither is empty.
    is_scored = np.argsort(np.argsort(rows)) % 2 == half
    examples, is_unseen = Proposals(matrix, inputs, groups), is_scored[row_numbers(matrix.indptr)]
    seen = examples if half is None else examples.keep(~is_unseen)
    labels = values_at(seen.matrix, corpus.complete_labels[part].matrix[rows]).astype(np.float32)
    group_count = max(_model_count(corpus), int(_shared(corpus)["categories"].max()) + 1)
    network = train_part(part, seen, labels, group_count, corpus.seed)
    if half is None:
        return network
    unseen = examples.keep(is_unseen)
    unseen = unseen._replace(matrix=unseen.matrix[np.flatnonzero(is_scored)])
    scores = probabilities(network, unseen)
    return {"rows": rows[is_scored], **pack("scores", scores), **pack(PLAIN, unseen.matrix)}


def _examples(part: str, number: int, corpus: FoldedCorpus) -> Arrays:
    """The proposals for the labelled citations of one of the candidates' tasks, so of one fold."""

    def build() -> Arrays:
        result, sample = corpus.store.results(WHOLE)[number], _sample(corpus)
        citations = result["citations"]
        chosen = np.isin(citations, sample) & corpus.complete_labels[part].is_labelled[citations]
        rows = citations[chosen]
        places = np.searchsorted(sample, rows)
        ranked = _ranked(corpus)[places]
        is_likely = ranked.data >= ranker.fitted_cutoffs(corpus)[BROAD][ranked.indices]
        scene = Scene(
            corpus.batch.take(rows),
            ranked,
            keep_entries(ranked, is_likely),
            evidence_in(result).take(chosen),
            Neighbours(*(result[f"neighbours.{name}"][chosen] for name in Neighbours._fields)),
            text_models.held_out_margins(_text_blocks(corpus), places, _model_count(corpus)),
            _shared(corpus),
            _rates(corpus, int(corpus.parts[0, citations[0]]) if len(citations) else 0),
        )
        matrix, inputs, groups = PARTS[part].propose(scene)
        matrix = with_data(matrix, matrix.data.astype(np.float32))
        found = {"rows": rows, "groups": groups.astype(np.int32)}
        return found | pack("matrix", matrix) | nest("inputs", inputs.save())

    return corpus.store.cached(f"complete-{part}-{number}", build)


def _sample(corpus: FoldedCorpus) -> Array:
    """For each part, the newest citations that are labelled for it."""
    start = corpus.window_start
    rows = [
        np.flatnonzero(is_labelled[start:]) for _, is_labelled in corpus.complete_labels.values()
    ]
    return start + np.unique(np.concatenate([own[-MOST_CITATIONS:] for own in rows]))


def _ranked(corpus: FoldedCorpus) -> Matrix:
    """The ranker's held-out probabilities for the sample."""

    def gather() -> Arrays:
        return pack("ranked", ranker.held_out_probabilities(corpus, _sample(corpus)))

    return unpack("ranked", corpus.store.cached("complete-ranked", gather))


def _text_blocks(corpus: FoldedCorpus) -> list[Arrays]:
    return list(corpus.store.results(TEXT_MODELS))


def _model_count(corpus: FoldedCorpus) -> int:
    return text_models.model_count(len(corpus.batch.complete.subheadings))


def _shared(corpus: FoldedCorpus) -> Arrays:
    def build() -> Arrays:
        tree, window = Tree(corpus.vocabulary), slice(corpus.window_start, None)
        arrays = {
            "headings": np.arange(len(tree.places), dtype=np.int32),
            "categories": tree.categories,
            "families": text_models.families_of(tree),
            **pack("labels", corpus.labels[window]),
        }
        for part, (matrix, is_labelled) in corpus.complete_labels.items():
            arrays |= pack(part, matrix[window]) | {f"{part}.is_labelled": is_labelled[window]}
        return arrays | pack("lineage", tree.lineage)

    return corpus.store.cached("complete-shared", build)


def _rates(corpus: FoldedCorpus, fold: int | None) -> Arrays:
    """Of the citations that a fold may learn from, or of the whole window."""

    def count() -> Arrays:
        rows = np.arange(corpus.window_start, len(corpus))
        rows = rows if fold is None else rows[corpus.trains(fold)]
        return count_rates(corpus, rows, unpack("lineage", _shared(corpus)))

    return corpus.store.cached(f"complete-rates-{fold}", count)
