"""Times `nightly` on 20,000 records, against a workspace grown to 100,000 and 2,000,000 citations.

    python benchmarks/nightly.py TRAINED_WORKSPACE

The workspace grows by ingesting its own citations again, under new PMIDs. Scoring them all would
take most of the time, so their predictions are copied, through the writer that `score` uses.

A night has 4,000 new citations, and 16,000 revisions spread evenly over the table, which is the
worst case. Of those, 1,000 change the text, up to 3,000 the headings, and the rest no stored field.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from common import metaindex, print_header, print_row, timed
from isal import igzip
from metaindex.pipeline.spark.commits import Edit
from metaindex.pipeline.spark.parquet import Outbox

from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.score.job import last_scoring, score
from metaindex.workspace.model_tables import PREDICTIONS, SCORINGS
from metaindex.workspace.reading import commit_digest, read_table
from metaindex.workspace.tables import CITATIONS, RUNS
from metaindex.workspace.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.invented import pubmed_xml, write_pubmed

SIZES = (100_000, 2_000_000)
RECORDS = 20_000
# Of every 20 records, those before each of these places.
NEW, REWORDED, REINDEXED = 4, 5, 8


def copied_pmid(copy: int | str, place: int) -> str:
    return f"5{copy:0>2}{place:05}"


def grow(workspace: Workspace, originals: list[Citation], copies: range, folder: Path) -> None:
    xml = pubmed_xml(c._replace(pmid=copied_pmid("@@", n)) for n, c in enumerate(originals))
    paths = [folder / f"pubmed26n{copy:04}.xml.gz" for copy in copies]
    for copy, path in zip(copies, paths, strict=True):
        path.write_bytes(igzip.compress(xml.replace(b">5@@", b">5%02d" % copy), 1))
    ingest(workspace, paths)

    pmids, outbox = pa.array([c.pmid for c in originals]), Outbox(folder / "predictions")
    predictions = read_table(workspace, PREDICTIONS).filter(pc.field("pmid").isin(pmids))
    places = pc.index_in(predictions["pmid"], pmids)
    predictions, places = predictions.take(pc.sort_indices(places)), places.sort()
    for copy, path in zip(copies, paths, strict=True):
        renamed = pa.array([copied_pmid(copy, n) for n in range(len(originals))]).take(places)
        for batch in predictions.set_column(0, "pmid", renamed).to_batches(25_000):
            outbox.add("rows", pa.table(batch), PREDICTIONS.rows_a_file)
        path.unlink()
    outbox.flush()
    Edit(workspace, PREDICTIONS).commit([file for _, file in outbox.files])
    version, last = workspace.version(CITATIONS), last_scoring(workspace)
    commit = commit_digest(workspace, CITATIONS, version)
    last |= {"number": last["number"] + 1, "citations_version": version, "citations_commit": commit}
    workspace.append_rows(SCORINGS, [last])


def write_night(originals: list[Citation], copies: int, path: Path) -> None:
    records = []
    drawn = np.random.default_rng(0).choice(copies * len(originals), RECORDS, replace=False)
    for at, number in enumerate(drawn.tolist()):
        copy, place = divmod(number, len(originals))
        record = originals[place]
        record = record._replace(pmid=copied_pmid(copy, place)) if copy else record
        if at % 20 < NEW:
            record = record._replace(pmid=f"6{at:07}")
        elif at % 20 < REWORDED:
            record = record._replace(abstract=f"{record.abstract} Corrected.")
        elif at % 20 < REINDEXED:
            record = record._replace(
                heading_uis=[*record.heading_uis, "D000818"],
                heading_names=[*record.heading_names, "Animals"],
            )
        records.append(record)
    write_pubmed(path, records)


def time_night(grown: Path, updates: Path) -> float:
    # Delta never changes a file, so links are as good as copies.
    copy = shutil.copytree(grown, grown.with_name("timed"), copy_function=os.link)
    os.sync()
    seconds, night = timed(metaindex, "nightly", "-w", copy, updates)
    steps = read_table(Workspace.open(copy), RUNS).sort_by("started").to_pylist()[-2:]
    shown = ", ".join(f"{step} {own:.1f} s" for run in steps for step, own in run["timings"])
    counts = f"{night['ingest']['revised']:,} revised, {night['scoring']['scored']:,} scored"
    print(f"nightly, {seconds:.1f} s: {counts}; {shown}", file=sys.stderr)
    shutil.rmtree(copy)
    return seconds


def compare(trained_workspace: Path, folder: Path) -> tuple[float, float]:
    """The seconds of the whole command at each size. The workspace holds at most 50,000."""
    workspace = Workspace.open(shutil.copytree(trained_workspace, grown := folder / "grown"))
    score(workspace)
    fields = [name for name in CITATIONS.names if name in Citation._fields]
    originals = [Citation(**row) for row in read_table(workspace, CITATIONS, fields).to_pylist()]
    seconds, held = [], 1
    for size in SIZES:
        grow(workspace, originals, range(held, held := round(size / len(originals))), folder)
        write_night(originals, held, folder / f"night-{size}" / f"pubmed26n{held:04}.xml.gz")
        if not seconds:
            # Not counted: the first night after installing compiles kernels.
            time_night(grown, folder / f"night-{size}")
        seconds.append(time_night(grown, folder / f"night-{size}"))
    shutil.rmtree(grown)
    return seconds[0], seconds[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, large = compare(Path(sys.argv[1]), Path(scratch))
    print_header(*(f"{size:,} citations" for size in SIZES), "Ratio")
    print_row([f"{small:.1f} s", f"{large:.1f} s", f"{large / small:.2f}"])
