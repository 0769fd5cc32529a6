"""Times the real commands on large spliced corpora, with their peak memory.

python benchmarks/scale.py [growth] [paper] [score]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from common import MESH, TEST, TRAIN, measured, metaindex, print_header, print_row, run, timed
from large_corpus import write_corpus


def show(work: str, seconds: float, gigabytes: float, remark: str = "") -> None:
    print_row([work, f"{seconds:.0f} s", f"{gigabytes:.1f} GB", remark])


def loaded(folder: Path, citations: int) -> Path:
    shutil.rmtree(workspace := folder / "workspace", ignore_errors=True)
    metaindex("ingest", "-w", workspace, "--mesh", MESH, *write_corpus(folder / "xml", citations))
    return workspace


def growth(folder: Path) -> None:
    small, gigabytes, _ = measured(metaindex, "train", "-w", loaded(folder, 50_000))
    show("Default `train`, 50,000 citations", small, gigabytes)
    large, gigabytes, _ = measured(metaindex, "train", "-w", loaded(folder, 500_000))
    show(
        "Default `train`, 500,000 citations", large, gigabytes, f"{large / small:.1f} times as long"
    )


def paper(folder: Path) -> None:
    workspace = loaded(folder, 300_000)
    training = measured(metaindex, "train", "-w", workspace, "--profile", "paper")
    show("Paper `train`, 200,000 citations", *training[:2])
    show("Its `evaluate`, 100,000 citations", *measured(metaindex, "evaluate", "-w", workspace)[:2])


def score(folder: Path) -> None:
    shutil.rmtree(workspace := folder / "workspace", ignore_errors=True)
    metaindex("ingest", "-w", workspace, "--mesh", MESH, TRAIN)
    metaindex("train", "-w", workspace)
    files = write_corpus(folder / "xml", 250_000)
    metaindex("ingest", "-w", workspace, *files)
    suggest = (sys.executable, "-m", "metaindex", "suggest", "-w", workspace, "--json")
    run(*suggest, TEST)  # fills the model cache
    alone, _ = timed(run, *suggest, "-o", os.devnull, *files[:2])
    seconds, gigabytes, summary = measured(metaindex, "score", "-w", workspace)
    ratio = seconds / summary["scored"] / (alone / 50_000)
    remark = f"{ratio:.2f} times `suggest`'s time a citation"
    show(f"`score`, {summary['scored']:,} citations", seconds, gigabytes, remark)


def main() -> None:
    print_header("Work", "Time", "Memory", "")
    parts = {"growth": growth, "paper": paper, "score": score}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
