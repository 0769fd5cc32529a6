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
from metaindex.methods.ranker.pairs import values_at
from metaindex.selection.resampling import Counts

PROGRAMS = Path(__file__).with_name("peer_programs.py")
NAMES = {"bonsai": "Omikuji, Bonsai", "parabel": "Omikuji, Parabel", "annif": "Annif ensemble"}


def train(workspace: Path) -> None:
    metaindex("ingest", "-w", workspace, "--mesh", MESH, TRAIN)
    metaindex("train", "-w", workspace)


def suggest(workspace: Path, *arguments: object) -> None:
    run(sys.executable, "-m", "metaindex", "suggest", "-w", workspace, "--json", *arguments)


def own(folder: Path) -> list:
    training, _ = timed(train, folder)
    test, harder = (metaindex("evaluate", "-w", folder, path) for path in (TEST, L1000))
    scoring, _ = timed(suggest, folder, TEST)
    figures = [test["selection"]["micro_f"], test["selection"]["macro_f"]]
    figures += [test["check_tags"]["micro_f"], harder["selection"]["micro_f"]]
    return [*figures, training, scoring]


def run_peer(python: str, system: str, step: str, *arguments: object) -> str:
    program = "annif" if system == "annif" else "omikuji"
    return run(python, PROGRAMS, f"{program}_{step}", *arguments)


def train_and_index_peer(python: str, system: str, folder: Path) -> tuple[float, float, str]:
    """The seconds of each, and the predictions for the test set."""
    extra = MESH if system == "annif" else system
    training, _ = timed(run_peer, python, system, "train", folder, TRAIN, extra)
    return training, *timed(run_peer, python, system, "predict", folder, TEST)


def peer(python: str, system: str, folder: Path, vocabulary: Vocabulary) -> list:
    training, scoring, printed = train_and_index_peer(python, system, folder)
    scores, gold = as_matrices(printed, TEST, vocabulary)
    order = np.argsort(-scores.data)
    f = values_at(scores, gold)[order].cumsum() / (np.arange(1, scores.nnz + 1) + gold.nnz)
    cutoff = scores.data[order[f.argmax()]]
    test = counts_at(cutoff, scores, gold)
    printed = run_peer(python, system, "predict", folder, L1000)
    harder = counts_at(cutoff, *as_matrices(printed, L1000, vocabulary))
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
