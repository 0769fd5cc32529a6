"""Times `suggest` as users run it, and measures its memory on a long input.

python benchmarks/suggest.py WORKSPACE FILES [--rounds N]
python benchmarks/suggest.py WORKSPACE FILES --memory 1000000

FILES is a file or folder of citations with abstracts. The memory run needs Linux.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import orjson

import metaindex

COMMAND = [str(Path(sys.executable).with_name("metaindex"))]
ONE_AT_A_TIME = 300


def seconds(rounds: int, *arguments: object) -> float:
    """The median, over whole processes."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_all(workspace: str, files: str, rounds: int) -> None:
    citations = list(metaindex.read_files([files]))
    sample = random.Random(0).sample([c for c in citations if c.abstract], ONE_AT_A_TIME)
    text = f"{sample[0].title}\n{sample[0].abstract}"
    print(f"--help: {seconds(rounds, '--help'):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.metaindex")
        seconds(1, "models", "export", "-w", workspace, model)
        # The first run after installing compiles the kernels, and is not counted.
        seconds(1, "suggest", "--model", model, "--text", text)
        for option, source in (("-w", workspace), ("--model", model)):
            cold = seconds(rounds, "suggest", option, source, "--text", text)
            print(f"One abstract, cold process, {option}: {cold:.2f} s")
    whole = seconds(rounds, "suggest", "-w", workspace, files, "--format", "jsonl")
    print(f"{len(citations):,} citations: {whole:.2f} s, {len(citations) / whole:,.0f} a second")

    indexer = metaindex.load(workspace)
    for explain, own in ((False, sample), (True, sample[:50])):
        times = []
        for citation in own:
            started = time.perf_counter()
            indexer.index(citation, explain=explain)
            times.append(1000 * (time.perf_counter() - started))
        median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"One at a time, explain={explain}: {median:.1f} ms; 95th percentile {high:.1f} ms")


def megabytes(pid: int) -> float:
    """Of a process and its workers, with each shared page counted once."""
    total = 0
    for own in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        lines = Path(f"/proc/{own}/smaps_rollup").read_text().splitlines()
        total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total / 1024


def watch_memory(workspace: str, files: str, records: int) -> None:
    """Each record is a real title, with an id and a word that no other record has."""
    titles = [citation.title for citation in metaindex.read_files([files])]
    command = [*COMMAND, "suggest", "-w", workspace, "-", "--input-format", "jsonl", "--json"]
    started, peak, done = time.perf_counter(), 0.0, 0
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout

        def feed(pipe=process.stdin) -> None:
            with pipe:
                for at in range(records):
                    record = {"id": f"r{at}", "title": f"{titles[at % len(titles)]} w{at:x}"}
                    pipe.write(orjson.dumps(record) + b"\n")

        threading.Thread(target=feed).start()
        for done, _ in enumerate(process.stdout, 1):
            if done % 2_000 == 0:
                # A worker may end while it is being read.
                with suppress(OSError):
                    peak = max(peak, megabytes(process.pid))
            if done % (records // 10) == 0:
                print(f"Peak in the tenth that ends at {done:,}: {peak:,.0f} MB", flush=True)
                peak = 0
    if process.returncode or done != records:
        sys.exit(f"suggest gave {done:,} of {records:,} records")
    print(f"{records:,} records: {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", type=int, metavar="RECORDS")
    given = parser.parse_args()
    if given.memory:
        watch_memory(given.workspace, given.files, given.memory)
    else:
        time_all(given.workspace, given.files, given.rounds)
