"""Trains and tests metaindex, Omikuji and Annif on the same split, each as whole processes.

python benchmarks/peers.py --peer-python PATH [--systems metaindex bonsai parabel annif]

PATH is the Python of a separate environment with `annif[omikuji]` and `lxml`. Each peer gets the
one cut-off that is best on the test set, which favours it; metaindex uses its own.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import (
    L1000,
    MESH,
    TEST,
    TRAIN,
    metaindex,
    print_header,
    print_row,
    read_table,
    read_vocabulary,
    run,
    timed,
)

from metaindex.arrays import Matrix, from_entries, keep_entries
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.pairs import values_at
from metaindex.selection.resampling import Counts

PROGRAMS = Path(__file__).with_name("peer_programs.py")
NAMES = {"bonsai": "Omikuji, Bonsai", "parabel": "Omikuji, Parabel", "annif": "Annif ensemble"}


def own(folder: Path) -> list:
    def train() -> None:
        metaindex("ingest", "-w", folder, "--mesh", MESH, TRAIN)
        metaindex("train", "-w", folder)

    training, _ = timed(train)
    test, harder = (metaindex("evaluate", "-w", folder, path) for path in (TEST, L1000))
    suggest = (sys.executable, "-m", "metaindex", "suggest", "-w", folder, "--format", "jsonl")
    scoring, _ = timed(run, *suggest, TEST)
    figures = [test["selection"]["micro_f"], test["selection"]["macro_f"]]
    return [
        *figures,
        test["check_tags"]["micro_f"],
        harder["selection"]["micro_f"],
        training,
        scoring,
    ]


def peer(python: str, system: str, folder: Path, vocabulary: Vocabulary) -> list:
    program, extra = ("annif", MESH) if system == "annif" else ("omikuji", system)
    training, _ = timed(run, python, PROGRAMS, f"{program}_train", folder, TRAIN, extra)
    predict = (python, PROGRAMS, f"{program}_predict", folder)
    scoring, printed = timed(run, *predict, TEST)
    scores, gold = as_matrices(printed, TEST, vocabulary)
    order = np.argsort(-scores.data)
    f = values_at(scores, gold)[order].cumsum() / (np.arange(1, scores.nnz + 1) + gold.nnz)
    cutoff = scores.data[order[f.argmax()]]
    test = counts_at(cutoff, scores, gold)
    harder = counts_at(cutoff, *as_matrices(run(*predict, L1000), L1000, vocabulary))
    figures = [test.measures()["micro_f"], test.measures()["macro_f"]]
    figures += [
        part.measures()["micro_f"] for part in (test.columns(vocabulary.check_tags), harder)
    ]
    return [*figures, training, scoring]


def as_matrices(printed: str, path: Path, vocabulary: Vocabulary) -> tuple[Matrix, Matrix]:
    table = read_table(path)
    rows = {pmid: row for row, pmid in enumerate(table["pmid"].to_pylist())}
    lines = [line.split() for line in printed.splitlines()]
    entries = [
        (float(line[2]), rows[line[0]], vocabulary.numbers[line[1]])
        for line in lines
        if len(line) == 3 and line[0] in rows and line[1] in vocabulary.numbers
    ]
    gold = vocabulary.labels(table)[0]
    return from_entries(*np.array(entries).T, gold.shape), gold


def counts_at(cutoff: float, scores: Matrix, gold: Matrix) -> Counts:
    assigned, gold = (keep_entries(scores, scores.data >= cutoff) > 0).astype(int), gold.astype(int)
    right = Matrix(assigned.multiply(gold))
    return Counts(right, assigned - right, gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--systems", nargs="+", default=["metaindex", "annif", "bonsai"])
    options, vocabulary = parser.parse_args(), read_vocabulary()
    print_header("System", "Micro-F", "Macro-F", "Check tags", "L1000", "Training", "Indexing")
    for system in options.systems:
        with tempfile.TemporaryDirectory() as name:
            if system == "metaindex":
                row = own(Path(name))
            else:
                row = peer(options.peer_python, system, Path(name), vocabulary)
        print_row([NAMES.get(system, system), *row[:4], f"{row[4]:.0f} s", f"{row[5]:.1f} s"])


if __name__ == "__main__":
    main()
