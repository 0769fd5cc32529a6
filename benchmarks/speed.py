"""Prints the table of docs/speed.md: the real commands, timed beside their peers.

python benchmarks/speed.py --peer-python PATH [ROW ...]

PATH is as for peers.py. The rows are train, score, ingest, paper and growth.
"""

import argparse
import os
import shutil
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from common import (
    MESH,
    TEST,
    TRAIN,
    measured,
    metaindex,
    print_header,
    print_row,
    split_corpus,
    timed,
)
from large_corpus import CITATIONS_PER_FILE, write_corpus
from paper.naive_bayes import peer_seconds_a_heading
from parsing import compare_ingest
from peers import suggest, train, train_and_index_peer

from metaindex.pipeline.spark.jars import needed_jars
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import RUNS
from metaindex.workspace.workspace import Workspace

ROWS = ("train", "score", "ingest", "paper", "growth")
LARGEST = 500_000
# Two kinds of naive Bayes, each fitted and applied in ten folds and once more for the test set.
LOOP_FITS = 2 * 11


def show(work: str, seconds: float, against: str, other: float, ratio: str) -> None:
    print_row([work, f"{seconds:,.1f} s", f"{against}: {other:,.1f} s", ratio])


def show_speed(work: str, seconds: float, against: str, other: float) -> None:
    show(work, seconds, against, other, f"{other / seconds:.2f} times as fast")


def show_time(work: str, seconds: float, against: str, other: float) -> None:
    show(work, seconds, against, other, f"{seconds / other:.2f} times as long")


def print_steps(workspace: Path) -> None:
    """Where the last job's time went, on standard error."""
    run = read_table(Workspace.open(workspace), RUNS).sort_by("started").to_pylist()[-1]
    print({step: round(seconds) for step, seconds in run["timings"]}, file=sys.stderr)


class Table:
    """Each row is a method. They share one model of the real citations, and one spliced corpus."""

    def __init__(self, folder: Path, peer_python: str) -> None:
        self.folder, self.peer_python = folder, peer_python

    @cached_property
    def trained(self) -> Path:
        """Made untimed, which also compiles the kernels."""
        train(workspace := self.folder / "trained")
        suggest(workspace, TEST)
        return workspace

    @cached_property
    def corpus(self) -> list[Path]:
        return write_corpus(self.folder / "xml", LARGEST)

    def spliced(self, citations: int) -> list[Path]:
        return self.corpus[: citations // CITATIONS_PER_FILE]

    def fresh(self) -> Path:
        shutil.rmtree(path := self.folder / "work", ignore_errors=True)
        return path

    def loaded(self, citations: int) -> Path:
        metaindex(
            "ingest", "-w", workspace := self.fresh(), "--mesh", MESH, *self.spliced(citations)
        )
        return workspace

    def train(self) -> None:
        indexing, _ = timed(suggest, self.trained, TEST)
        training, _ = timed(train, self.fresh())
        (folder := self.fresh()).mkdir()
        fit, predict, _ = train_and_index_peer(self.peer_python, "bonsai", folder)
        show_speed("`ingest` and `train`, 50,000 citations", training, "Bonsai", fit)
        show_speed("`suggest`, 9,000 citations", indexing, "Bonsai", predict)

    def score(self) -> None:
        workspace, files = shutil.copytree(self.trained, self.fresh()), self.spliced(250_000)
        metaindex("ingest", "-w", workspace, *files)
        alone, _ = timed(suggest, workspace, "-o", os.devnull, TRAIN, *files)
        seconds, summary = timed(metaindex, "score", "-w", workspace)
        show_time(f"`score`, {summary['scored']:,} citations", seconds, "`suggest`", alone)

    def ingest(self) -> None:
        for copies in (1, 12):
            files, peer, own = compare_ingest(copies)
            show_speed(f"`ingest`, {files} of NLM's files", own, "pubmed_parser", peer)

    def paper(self) -> None:
        workspace = self.loaded(300_000)

        def experiment() -> int:
            model = metaindex("train", "-w", workspace, "--profile", "paper")
            print_steps(workspace)
            metaindex("evaluate", "-w", workspace)
            return model["headings_seen"]

        seconds, gigabytes, headings = measured(experiment)
        fold = split_corpus(100_000, 100_000, self.spliced(200_000))
        loop = peer_seconds_a_heading(*fold) * LOOP_FITS * headings
        work = f"The paper's experiment, 300,000 citations, in {gigabytes:.1f} GB"
        show_speed(work, seconds, "scikit-learn", loop)

    def growth(self) -> None:
        _ = self.trained
        training, indexing = [], []
        for citations in (LARGEST // 10, LARGEST):
            workspace = self.loaded(citations)
            seconds, gigabytes, _ = measured(metaindex, "train", "-w", workspace)
            size = metaindex("models", "export", "-w", workspace, workspace / "model")["bytes"]
            training.append(seconds)
            indexing.append(timed(suggest, workspace, TEST)[0])
            print_steps(workspace)
        title = f"`train`, {LARGEST:,} citations, in {gigabytes:.1f} GB"
        show_time(title, training[1], f"{LARGEST // 10:,}", training[0])
        title = f"`suggest` with that model, of {size / 1e9:.1f} GB"
        show_time(title, indexing[1], "With the smaller", indexing[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {unknown.pop()}")
    print_header("Work", "metaindex", "Against", "Result")
    with tempfile.TemporaryDirectory() as folder:
        # Copies of the models then go with the rest.
        (cache := Path(folder, "cache")).mkdir()
        (cache / "jars").symlink_to(needed_jars(s3=False)[0].parents[1])
        os.environ["METAINDEX_CACHE"] = str(cache)
        table = Table(Path(folder), options.peer_python)
        for row in options.rows or ROWS:
            getattr(table, row)()


if __name__ == "__main__":
    main()
