"""Trains on executors that are processes of their own, and says where the time and room go.

python benchmarks/executors.py CITATIONS [--executors 1 2] [--cap MB] [--set KEY=VALUE]

The citations are spliced. --cap limits the private memory of each Python worker, on Linux; files
that it maps read-only do not count. Each executor's JVM has a heap of 1 GB, and one core.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
from common import MESH, metaindex, print_header, print_row, timed
from large_corpus import write_corpus

from metaindex.conf_files import conf_path

SETTINGS = """
spark.executor.memory 1g
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.rolling.enabled false
spark.eventLog.dir {folder}/events
spark.local.dir {folder}/local
spark.ui.enabled false
spark.driver.host 127.0.0.1
spark.driver.bindAddress 127.0.0.1
"""


def use_cluster(folder: Path, executors: int, cap: int | None) -> None:
    """Spark's `local-cluster` starts a master, workers and executors on this machine."""
    (folder / "events").mkdir()
    # Executors keep their files under Spark's home.
    (home := folder / "local").mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__path__[0], part))
    settings = conf_path("spark-cluster.conf").read_text() + SETTINGS.format(folder=folder)
    (folder / "spark.conf").write_text(settings)
    limit = f"ulimit -d {cap * 1024}" if cap else ""
    (python := folder / "python").write_text(f'#!/bin/sh\n{limit}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    os.environ.update(
        METAINDEX_MASTER=f"local-cluster[{executors},1,1024]",
        METAINDEX_SPARK_CONF=str(folder / "spark.conf"),
        PYSPARK_PYTHON=str(python),
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_SCALA_VERSION="2.13",
        # Arrow's own allocator reserves a gigabyte that it may never touch, and a cap counts that.
        ARROW_DEFAULT_MEMORY_POOL="system",
    )


def task_seconds(folder: Path) -> tuple[float, float]:
    """The sum of all tasks' times, and the time in which any task was running."""
    (log,) = (folder / "events").glob("app-*")
    events = (json.loads(line) for line in log.read_text().splitlines())
    tasks = [event["Task Info"] for event in events if event["Event"] == "SparkListenerTaskEnd"]
    total = busy = reached = 0
    for start, end in sorted((task["Launch Time"], task["Finish Time"]) for task in tasks):
        total, busy = total + end - start, busy + max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total / 1000, busy / 1000


def gigabytes_in(folder: Path) -> float:
    files = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return sum(file.stat().st_size for file in files) / 1e9


def private_gigabytes(is_worker: bool) -> float:
    """Of the largest Python process: an executor's worker, or else the driver."""
    own = [p for p in psutil.Process().children(recursive=True) if p.name().startswith("python")]
    sizes = [p.memory_info() for p in own if ("pyspark.daemon" in p.cmdline()) == is_worker]
    return max((size.rss - size.shared for size in sizes), default=0) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("citations", type=int)
    parser.add_argument("--executors", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--cap", type=int, metavar="MB")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    print_header(
        "Citations", "Executors", "Time", "Tasks' time", "Driver alone", "Largest worker",
        "Driver's Python", "Disk of an executor", "Workspace",
    )  # fmt: skip
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as pool:
        loaded, folder = Path(name, "loaded"), Path(name, "run")
        files = write_corpus(Path(name, "xml"), options.citations)
        metaindex("ingest", "-w", loaded, "--mesh", MESH, *files)
        for executors in options.executors:
            workspace = shutil.copytree(loaded, folder / "workspace")
            use_cluster(folder, executors, options.cap)
            changes = [f"--set={change}" for change in options.set]
            running = pool.submit(timed, metaindex, "train", "-w", workspace, *changes)
            peaks = [0.0] * 4
            while not wait([running], timeout=1).done:
                # Processes and files come and go while they are counted.
                with suppress(OSError, psutil.Error):
                    now = [private_gigabytes(True), private_gigabytes(False)]
                    now += [gigabytes_in(folder / "local") / executors, gigabytes_in(workspace)]
                    peaks = list(map(max, peaks, now))
            (seconds, _), (total, busy) = running.result(), task_seconds(folder)
            print_row(
                [
                    f"{options.citations:,}", executors, f"{seconds:.0f} s", f"{total:.0f} s",
                    f"{seconds - busy:.0f} s, {1 - busy / seconds:.0%}",
                    *(f"{peak:.1f} GB" for peak in peaks),
                ]
            )  # fmt: skip
            # Spark's processes outlive the command by a moment, and write as they end.
            everyone = psutil.process_iter(["cmdline"])
            psutil.wait_procs(
                [p for p in everyone if name in " ".join(p.info["cmdline"] or ())], 30
            )
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
