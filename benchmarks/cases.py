"""Counts the hard cases that a model passes: all of `must` assigned, and none of `must_not`.

    python benchmarks/cases.py MODEL_OR_WORKSPACE CASES.jsonl...

The cases in `benchmarks/cases` are model-written and model-labelled.
"""

import json
import sys
from pathlib import Path

import metaindex
from metaindex import Citation


def faults(indexer: metaindex.Indexer, case: dict) -> list[str]:
    citation = Citation(case["id"], case["title"], case["abstract"])
    scores = {heading.name: heading.score for heading in indexer.index(citation)}
    wrong = [f"+{name} ({scores[name]:.2f})" for name in case["must_not"] if name in scores]
    return wrong + [f"-{name}" for name in case["must"] if name not in scores]


if __name__ == "__main__":
    model = metaindex.load(sys.argv[1])
    for path in map(Path, sys.argv[2:]):
        cases = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
        failed = {case["id"]: found for case in cases if (found := faults(model, case))}
        for name, found in failed.items():
            print(f"  {name}: {'; '.join(found)}")
        print(f"{path.name}: {len(cases) - len(failed)} of {len(cases)} pass")
