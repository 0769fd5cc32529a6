"""Times `metaindex serve` beside Annif's own server, and watches its memory.

python benchmarks/serve.py speed [--model FILE|WORKSPACE]...
python benchmarks/serve.py train-annif FOLDER --peer-python PATH [--citations 5000]
python benchmarks/serve.py speed --annif FOLDER --peer-python PATH
python benchmarks/serve.py memory [--model FILE|WORKSPACE] [--requests 100000] [--new-words]

PATH is as for peers.py. Eight clients each send one abstract at a time to Annif's `suggest`
address, on a new connection, as annif-client does. They share the cores with the server.
"""

import argparse
import asyncio
import gzip
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from subprocess import DEVNULL
from urllib.parse import urlencode

import numpy as np
import psutil
from common import MESH, TEST, TRAIN, print_header, print_row
from peers import run_peer

from metaindex.formats.citations.inputs import read_files
from metaindex.formats.results.outputs import write_stream
from metaindex.formats.results.suggestions import Heading, Suggestion

HOST, WARM_UP = "127.0.0.1", 48
# More clients get through the many requests of the memory test sooner.
CLIENTS, MEMORY_CLIENTS = 8, 48


def train_annif(folder: Path, python: str, citations: int) -> None:
    """On an even sample of the training set, since Annif is slow to train."""
    every = list(read_files(TRAIN))
    sample = (
        Suggestion(
            c, [Heading(*h, 1, "") for h in zip(c.heading_uis, c.heading_names, strict=True)]
        )
        for c in every[:: len(every) // citations]
    )
    folder.mkdir(parents=True)
    with gzip.open(source := folder / "sample.xml.gz", "wb", 1) as out:
        write_stream(sample, "pubmed", out)
    run_peer(python, "annif", "train", folder, source, MESH)


@contextmanager
def running(command: list[str], port: int, **options: object) -> Iterator[psutil.Process]:
    with subprocess.Popen(command, stdout=DEVNULL, stderr=DEVNULL, **options) as server:
        try:
            while not is_listening(port):
                if server.poll() is not None:
                    sys.exit(f"{' '.join(command)} failed")
                time.sleep(0.2)
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def free_port() -> int:
    with socket.create_server((HOST, 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def own_server(model: str | None, port: int) -> Iterator[psutil.Process]:
    named = ["-w" if Path(model).is_dir() else "--model", model] if model else []
    command = [sys.executable, "-m", "metaindex", "serve", f"--port={port}", *named]
    with (
        tempfile.TemporaryDirectory() as folder,
        running([*command, f"--reviews={folder}/reviews"], port) as server,
    ):
        yield server


def annif_server(folder: Path, python: str, port: int) -> AbstractContextManager[psutil.Process]:
    """As Annif is deployed: gunicorn, with a worker for each core and the models loaded first."""
    command = [python, "-m", "gunicorn", "annif:create_app()", f"--bind={HOST}:{port}", "--preload"]
    command += ["--worker-class=uvicorn.workers.UvicornWorker", f"--workers={os.cpu_count()}"]
    settings = {"ANNIF_CONFIG": "annif.default_config.ProductionConfig"}
    return running(command, port, cwd=folder, env=os.environ | settings)


def send(
    port: int, project: str, texts: Iterator[str], seconds: float = np.inf, clients: int = CLIENTS
) -> list[float]:
    """How long each request took. Any answer but a list of results stops the benchmark."""
    head = (
        f"POST /v1/projects/{project}/suggest HTTP/1.1\r\nHost: {HOST}\r\nConnection: close\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: "
    )
    times, end = [], time.perf_counter() + seconds

    async def client() -> None:
        for text in texts:
            body, started = urlencode({"text": text}), time.perf_counter()
            reader, writer = await asyncio.open_connection(HOST, port)
            writer.write(f"{head}{len(body)}\r\n\r\n{body}".encode())
            answer = await reader.read()
            writer.close()
            times.append(time.perf_counter() - started)
            if "results" not in json.loads(answer.partition(b"\r\n\r\n")[2]):
                sys.exit(answer.decode())
            if started > end:
                break

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(together())
    return times


def speed(name: str, server: psutil.Process, port: int, project: str, seconds: float) -> None:
    """No abstract is sent twice."""
    texts = iter([f"{c.title}\n{c.abstract}" for c in read_files(TEST)])
    send(port, project, islice(texts, WARM_UP))
    family = [server, *server.children()]
    used, started = cpu_seconds(family), time.perf_counter()
    times = send(port, project, texts, seconds)
    taken = time.perf_counter() - started
    latencies = [f"{each * 1000:.0f} ms" for each in np.percentile(times, [50, 99])]
    cores = (cpu_seconds(family) - used) / taken
    print_row([name, len(times), f"{len(times) / taken:.1f}", *latencies, f"{cores:.1f}"])


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def memory(model: str | None, requests: int, new_words: bool) -> None:
    """Titles, over and over. A new word in each keeps the caches of word forms filling."""
    titles = cycle([citation.title for citation in read_files(TEST)])
    numbered = (f"{title} {number}" for title, number in zip(titles, count()))
    texts = numbered if new_words else titles
    print_header("Requests", "Resident MB", "Less mapped files")
    with own_server(model, port := free_port()) as server:
        for tenth in range(1, 11):
            send(port, "mesh", islice(texts, requests // 10), clients=MEMORY_CLIENTS)
            held = server.memory_info()
            print_row([tenth * requests // 10, held.rss >> 20, (held.rss - held.shared) >> 20])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["speed", "memory", "train-annif"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--model", action="append", help="default: the built-in one")
    parser.add_argument("--annif", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--citations", type=int, default=5_000)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--new-words", action="store_true")
    options = parser.parse_args()
    models = options.model or [None]
    if options.work == "train-annif":
        return train_annif(options.folder.absolute(), options.peer_python, options.citations)
    if options.work == "memory":
        return memory(models[0], options.requests, options.new_words)
    print_header("Server", "Requests", "A second", "Median", "99th percentile", "Cores used")
    if options.annif:
        with annif_server(options.annif, options.peer_python, port := free_port()) as server:
            return speed("Annif", server, port, "ensemble", options.seconds)
    for model in models:
        with own_server(model, port := free_port()) as server:
            speed(model or "built in", server, port, "mesh", options.seconds)


if __name__ == "__main__":
    main()
