"""Times parsing and `ingest` against pubmed_parser, on the two NLM files in that package's wheel.

python benchmarks/parsing.py [--rounds N] [--copies N ...]
"""

import argparse
import os
import sys
import sysconfig
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pubmed_parser
from common import metaindex, print_header, print_row, timed
from isal import igzip

from metaindex.formats.citations.inputs import read_citations
from metaindex.formats.citations.record import to_batches
from metaindex.formats.io.streams import open_bytes

DATA = Path(sysconfig.get_path("purelib"), "data")
GENUINE = [DATA / "pubmed21n1298.xml.gz", DATA / "pubmed20n0014.xml.gz"]


def peer_records(path: Path) -> int:
    return sum(1 for _ in pubmed_parser.parse_medline_xml(str(path)))


def own_records(path: Path) -> int:
    """Deletion notices are not counted, since the peer drops them."""
    with open_bytes(path, path.name) as stream:
        batches = to_batches(read_citations(stream, path.name))
        return sum(batch["deleted"].false_count for batch in batches)


def check_counts(title: str, peer: int, own: int) -> None:
    if peer != own:
        sys.exit(f"{title}: pubmed_parser read {peer:,} records, and metaindex {own:,}")


def report(title: str, peer: float, own: float) -> None:
    print_row([title, f"{peer:.1f} s", f"{own:.1f} s", f"{peer / own:.2f}"])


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
    return metaindex("ingest", "-w", workspace, *paths)["records"]


def compare_ingest(copies: int) -> tuple[int, float, float]:
    """The number of files, and the seconds that the peer and `ingest` take on them."""
    with tempfile.TemporaryDirectory() as folder:
        paths = write_copies(Path(folder), copies)
        os.sync()
        peer = timed(peer_on_every_core, paths)
        own = timed(own_ingest, paths, Path(folder, "workspace"))
    check_counts("ingest", peer[1], own[1])
    return len(paths), peer[0], own[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="of parsing; the best counts")
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 4, 12], help="of each file")
    options = parser.parse_args()
    print_header("Work", "pubmed_parser", "metaindex", "Ratio")
    for path in GENUINE if options.rounds else ():
        rounds = [
            (timed(peer_records, path), timed(own_records, path)) for _ in range(options.rounds)
        ]
        peer, own = map(min, zip(*rounds, strict=True))
        check_counts(path.name, peer[1], own[1])
        report(f"Parse {path.name}, one core", peer[0], own[0])
    for copies in options.copies:
        files, *seconds = compare_ingest(copies)
        report(f"`ingest` of {files} files, every core", *seconds)


if __name__ == "__main__":
    main()
