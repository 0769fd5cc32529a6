"""Measures what the citations outside the window are worth, within the training set.

python benchmarks/window.py

The real citations are shuffled, so that the window is a fair sample of them.
"""

import sys
from pathlib import Path

import numpy as np
from common import TRAIN, print_header, print_row, read_table, read_vocabulary
from peers import counts_at

from metaindex.selection.settings import load_settings
from metaindex.text.analyzer import Analyzer

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import in_process

TRAINED, WINDOW = 40_000, 10_000


def main() -> None:
    table, analyzer = read_table(TRAIN), Analyzer.build(read_vocabulary())
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    unseen = table.slice(TRAINED)
    print_header("Citations", "Window", "Micro-F", "Macro-F")
    for citations, window in ((WINDOW, WINDOW), (TRAINED, WINDOW), (TRAINED, TRAINED)):
        settings = load_settings("default", {"window": window})
        indexer, _ = in_process.train(
            table.slice(TRAINED - citations, citations), settings, analyzer
        )
        counts = counts_at(0, indexer.predict(unseen).scores, analyzer.vocabulary.labels(unseen)[0])
        measures = counts.measures()
        print_row([f"{citations:,}", f"{window:,}", measures["micro_f"], measures["macro_f"]])


if __name__ == "__main__":
    main()
