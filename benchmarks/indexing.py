"""How well a model reads: on real citations, and on hard cases written to provoke errors.

    python benchmarks/indexing.py MODEL_OR_WORKSPACE [CASES.jsonl...] [--cases-only]

A case passes if it gets all of `must` and none of `must_not`. Those in `benchmarks/cases` are
model-written and model-labelled.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from common import L1000, TEST, print_header, print_row, read_table
from scipy import sparse

from metaindex import Citation
from metaindex.arrays import Matrix, from_entries, keep_columns, pattern
from metaindex.mesh.check_tags import ANIMALS, HUMANS
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.selection.resampling import BUCKETS, Counts, difference_p
from metaindex.workspace.opening import open_model

ROWS_AT_ONCE = 1_500


def counts_of(assigned: Matrix, gold: Matrix) -> Counts:
    rows = np.arange(gold.shape[0])
    buckets = from_entries(np.ones(len(rows)), rows % BUCKETS, rows, (BUCKETS, len(rows)))
    right = pattern(assigned).multiply(gold)
    return Counts(*(Matrix(buckets @ m) for m in (right, pattern(assigned) - right, gold)))


def print_real(indexer: Indexer, name: str, path: Path) -> None:
    table, vocabulary, found = read_table(path), indexer.vocabulary, []
    steps = indexer.steps(indexer.mapped | {"ranker": indexer.headings})
    for start in range(0, len(table), ROWS_AT_ONCE):
        batch = indexer.featurizer.batch(table.slice(start, ROWS_AT_ONCE))
        indexer.run(batch, steps)
        # Selection is judged by what its methods assign, before policy and concepts add to it.
        picks = [
            keep_columns(batch.assigned[method], own) for method, own in indexer.mapped.items()
        ]
        chosen = sum(picks[1:], picks[0])
        whole = indexer.select(batch).scores
        found.append((whole, chosen, batch.assigned["ranker"], batch.scores["candidates"]))
    whole, chosen, alone, candidates = (
        sparse.vstack(own, "csr") for own in zip(*found, strict=True)
    )
    gold, tags = vocabulary.labels(table)[0], vocabulary.check_tags
    counts = counts_of(whole, gold)
    measures = counts.measures()
    chosen, alone = (counts_of(own, gold).columns(tags).pooled() for own in (chosen, alone))
    columns = [vocabulary.numbers[ui] for ui in (HUMANS, ANIMALS)]
    (humans, animals), (gets_humans, gets_animals) = (
        own[:, columns].toarray().T > 0 for own in (gold, whole)
    )
    is_lost = humans & gets_animals & ~gets_humans
    print_row(
        [
            name,
            *(f"{measures[measure]:.4f}" for measure in ("micro_f", "macro_f")),
            *(f"{own.measures()['micro_f']:.4f}" for own in (counts.columns(tags), chosen, alone)),
            difference_p(chosen, alone),
            float(pattern(candidates).multiply(gold).sum() / gold.nnz),
            f"{is_lost.sum()} of {humans.sum():,}",
            f"{(is_lost & ~animals).sum()} of {(humans & ~animals).sum():,}",
        ]
    )


def print_cases(indexer: Indexer, path: Path) -> None:
    cases = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    citations = [Citation(case["id"], case["title"], case["abstract"]) for case in cases]
    passed = 0
    for case, suggestion in zip(cases, Suggester(indexer).suggest(citations), strict=True):
        scores = {heading.name: heading.score for heading in suggestion.headings}
        faults = [f"+{name} ({scores[name]:.2f})" for name in case["must_not"] if name in scores]
        faults += [f"-{name}" for name in case["must"] if name not in scores]
        passed += not faults
        if faults:
            print(f"  {case['id']}: {'; '.join(faults)}")
    print(f"{path.name}: {passed} of {len(cases)} pass")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument("--cases-only", action="store_true")
    options = parser.parse_args()
    source = (options.model, None) if Path(options.model).is_dir() else (None, options.model)
    model = open_model(*source).indexer
    if not options.cases_only:
        print_header(
            "Set", "Micro-F", "Macro-F", "Check tags", "As selected", "Ranker alone", "p",
            "Candidates hold", "Humans given Animals alone", "Of those with no animals",
        )  # fmt: skip
        print_real(model, "test", TEST)
        print_real(model, "L1000", L1000)
    for file in options.cases:
        print_cases(model, file)
