"""Times parsing and `ingest` against pubmed_parser, on the two NLM files in that package's wheel.

python benchmarks/parsing.py [--rounds N] [--copies N ...]
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pubmed_parser
from isal import igzip

from metaindex.formats.citations import to_batches
from metaindex.formats.inputs import read_citations
from metaindex.formats.streams import open_bytes

DATA = Path(sysconfig.get_path("purelib"), "data")
GENUINE = [DATA / "pubmed21n1298.xml.gz", DATA / "pubmed20n0014.xml.gz"]


def peer_records(path: Path) -> int:
    return sum(1 for _ in pubmed_parser.parse_medline_xml(str(path)))


def own_records(path: Path) -> int:
    """Deletion notices are not counted, since the peer drops them."""
    with open_bytes(path, path.name) as stream:
        batches = to_batches(read_citations(stream, path.name))
        return sum(batch["deleted"].false_count for batch in batches)


def timed(work: Callable[..., int], *arguments: object) -> tuple[float, int]:
    started = time.perf_counter()
    records = work(*arguments)
    return time.perf_counter() - started, records


def report(title: str, peer: tuple[float, int], own: tuple[float, int]) -> None:
    if peer[1] != own[1]:
        sys.exit(f"{title}: pubmed_parser read {peer[1]:,} records, and metaindex {own[1]:,}")
    figures = f"{own[1]:,} | {peer[0]:.1f} s | {own[0]:.1f} s | {peer[0] / own[0]:.2f}"
    print(f"| {title} | {figures} |", flush=True)


def write_copies(folder: Path, copies: int) -> list[Path]:
    """Each copy gets PMIDs of its own, so that `ingest` has to write every record."""
    paths = []
    for source in GENUINE:
        content = igzip.decompress(source.read_bytes())
        for copy in range(1, copies + 1):
            renumbered = content.replace(b"</PMID>", b"%03d</PMID>" % copy)
            paths.append(folder / f"{source.name[:9]}{copy + 100:04}.xml.gz")
            paths[-1].write_bytes(igzip.compress(renumbered, 3))
    return paths


def peer_on_every_core(paths: list[Path]) -> int:
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(peer_records, paths))


def own_ingest(paths: list[Path], workspace: Path) -> int:
    """The whole command: Python's and Spark's start, and every Delta commit."""
    command = [sys.executable, "-m", "metaindex", "ingest", "--json", "-w", workspace, *paths]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["records"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="of parsing; the best counts")
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 4], help="of each file")
    options = parser.parse_args()
    print("| Work | Records | pubmed_parser | metaindex | Ratio |\n|---|---|---|---|---|")
    for path in GENUINE if options.rounds else ():
        rounds = [
            (timed(peer_records, path), timed(own_records, path)) for _ in range(options.rounds)
        ]
        report(f"Parse {path.name}, one core", *map(min, zip(*rounds, strict=True)))
    for copies in options.copies:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_copies(Path(folder), copies)
            peer = timed(peer_on_every_core, paths)
            own = timed(own_ingest, paths, Path(folder, "workspace"))
        report(f"`ingest` of {len(paths)} files, every core", peer, own)


if __name__ == "__main__":
    main()
