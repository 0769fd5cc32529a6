"""What the benchmarks share: the data, timing, and Markdown rows."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa

from metaindex.arrays import end_to_end
from metaindex.formats.citations.inputs import read_files
from metaindex.formats.citations.record import to_batches
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.vocabularies.mesh import read_mesh
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.corpus import Corpus
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Batch, Featurizer, census_of

DATA = Path(os.environ.get("METAINDEX_DATA") or Path(__file__).resolve().parents[2] / "shared/data")
MESH = DATA / "mesh/desc2024.xml.gz"
TRAIN, TEST = DATA / "medline/train", DATA / "medline/test"
L1000 = DATA / "medline/mti/L1000.xml.gz"


def read_table(*paths: Path) -> pa.Table:
    return pa.Table.from_batches(list(to_batches(read_files(list(map(str, paths))))))


def read_vocabulary() -> Vocabulary:
    with open_bytes(MESH, MESH.name) as stream:
        return Vocabulary.from_records(read_mesh(stream, MESH.name))


def split_corpus(
    training: int, testing: int, paths: Sequence[Path] = (TRAIN,)
) -> tuple[Corpus, Corpus]:
    """Two random, disjoint samples of the citations, with their features."""
    table, analyzer = read_table(*paths), Analyzer.build(read_vocabulary())
    table = table.take(np.random.default_rng(0).permutation(len(table))[: training + testing])
    known, unseen = (
        [analyzer.analyze(part.slice(at, 10_000)) for at in range(0, len(part), 10_000)]
        for part in (table.slice(0, training), table.slice(training))
    )
    featurizer = Featurizer.build(analyzer, [census_of(analysis) for analysis in known])
    pieces = list(end_to_end(map(featurizer.features, known + unseen)))
    arrays = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    batch = Batch(featurizer, table, arrays)
    corpus = Corpus(batch, analyzer.vocabulary.labels(table)[0])
    return corpus.take(np.arange(training)), corpus.take(np.arange(training, len(table)))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def measured(work: Callable[..., Any], *arguments: Any) -> tuple[float, float, Any]:
    """Seconds, and the peak gigabytes of all the processes that `work` starts, on Linux.

    A page that several processes map counts once. Mapped files count while they are resident.
    """
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed, work, *arguments)
        while not wait([running], timeout=1).done:
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                peak = max(peak, sum(child.memory_full_info().pss for child in children))
    seconds, result = running.result()
    return seconds, peak / 1e9, result


def run(*command: Any) -> str:
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if finished.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{finished.stderr[-2000:]}")
    return finished.stdout


def metaindex(*arguments: Any) -> Any:
    """Runs the real command in a process of its own, and gives its JSON."""
    return json.loads(run(sys.executable, "-m", "metaindex", *arguments, "--json"))


def print_header(*names: str) -> None:
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Sequence[Any]) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)
