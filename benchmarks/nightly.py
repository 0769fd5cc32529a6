"""Times `nightly` on 20,000 records, in a workspace grown to 2,000,000 citations.

    python benchmarks/nightly.py TRAINED_WORKSPACE [--nights 30]

The workspace grows by ingesting its own citations again, under new PMIDs. Scoring them all would
take most of the time, so their predictions are copied.

A night has 4,000 new citations and 16,000 revisions. Of those, 1,000 change the text, 3,000 the
headings, and the rest no stored field. They are spread over the table either evenly, or as the
PMIDs of NLM's pubmed21n1298 are spread over PubMed.
"""

import argparse
import os
import shutil
import sys
import tempfile
from functools import reduce
from pathlib import Path

import numpy as np
from common import metaindex, print_header, print_row, timed
from isal import igzip
from parsing import GENUINE
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex import read_files
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.maintenance import maintain
from metaindex.pipeline.nightly import nightly
from metaindex.pipeline.score.job import last_scoring, reached, score
from metaindex.pipeline.spark import tables
from metaindex.pipeline.spark.session import spark_session
from metaindex.workspace.model_tables import PREDICTIONS, SCORINGS
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import CITATIONS, RUNS
from metaindex.workspace.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.invented import pubmed_xml, write_pubmed

SIZE, NEW, REVISED, REWORDED, REINDEXED = 2_000_000, 4_000, 16_000, 1_000, 3_000


def copied_pmid(copy: int | str, place: int) -> str:
    return f"5{copy:0>2}{place:05}"


class Corpus:
    """The grown table's citations, numbered from the oldest, and the update files that follow."""

    def __init__(self, workspace: Workspace) -> None:
        rows = read_table(workspace, CITATIONS, Citation._fields[:11]).sort_by("pmid").to_pylist()
        self.originals = [Citation(**row) for row in rows[:50_000]]
        self.copies = round(SIZE / len(self.originals))
        self.size = self.copies * len(self.originals)
        self.changed: dict[int, Citation] = {}
        pmids = np.array([int(record.pmid) for record in read_files([GENUINE[0]])])
        self.real_ages = 1 - pmids / pmids.max()

    def citation(self, number: int) -> Citation:
        copy, place = divmod(number, len(self.originals))
        record = self.originals[place]
        renamed = record._replace(pmid=copied_pmid(copy, place)) if copy else record
        return self.changed.get(number, renamed)

    def revised_numbers(self, night: int, evenly: bool) -> list[int]:
        random, taken, free = np.random.default_rng(night), [], 0
        # Jittered, so that each night revises other citations.
        ages = random.choice(self.real_ages, REVISED) * random.uniform(0.9, 1.1, REVISED)
        for age in np.sort(random.random(REVISED) if evenly else ages % 1):
            taken.append(free := max(free + 1, int(age * self.size)))
        return (self.size - random.permutation(taken) % self.size - 1).tolist()

    def write_night(self, night: int, folder: Path, evenly: bool = False) -> Path:
        numbers = self.revised_numbers(night, evenly)
        for at, number in enumerate(numbers[: REWORDED + REINDEXED]):
            old = self.citation(number)
            if at < REWORDED:
                self.changed[number] = old._replace(abstract=f"{old.abstract} Corrected.")
            else:
                uis, names = [*old.heading_uis, f"D9{night:05}"], [*old.heading_names, f"N{night}"]
                self.changed[number] = old._replace(heading_uis=uis, heading_names=names)
        numbers += range(self.size, self.size + NEW)
        self.size += NEW
        path = folder / f"pubmed26n{self.copies + night - 1:04}.xml.gz"
        return write_pubmed(path, map(self.citation, sorted(numbers))).parent


def grow(workspace: Workspace, corpus: Corpus, folder: Path) -> None:
    originals, copies = corpus.originals, range(1, corpus.copies)
    xml = pubmed_xml(c._replace(pmid=copied_pmid("@@", n)) for n, c in enumerate(originals))
    paths = [folder / f"pubmed26n{copy:04}.xml.gz" for copy in copies]
    for copy, path in zip(copies, paths, strict=True):
        path.write_bytes(igzip.compress(xml.replace(b">5@@", b">5%02d" % copy), 1))
    ingest(workspace, paths)
    for path in paths:
        path.unlink()


def copy_predictions(workspace: Workspace, corpus: Corpus) -> None:
    spark, pmids = spark_session(), [citation.pmid for citation in corpus.originals]
    places = spark.createDataFrame(list(enumerate(pmids)), ["place", "pmid"])
    rows = tables.read(workspace, PREDICTIONS).join(places, "pmid").orderBy("place")
    rows = rows.coalesce(1).localCheckpoint()
    pmid = sql.format_string("5%02d%05d", "copy", "place")
    copies = [rows.withColumn("copy", sql.lit(copy)) for copy in range(1, corpus.copies)]
    copied = reduce(DataFrame.union, copies).withColumn("pmid", pmid)
    tables.append(workspace, PREDICTIONS, copied.drop("copy", "place"))
    last = last_scoring(workspace) | reached(workspace, CITATIONS) | reached(workspace, PREDICTIONS)
    tables.append(workspace, SCORINGS, [last | {"number": last["number"] + 1}])


def time_night(workspace: Path, updates: Path) -> float:
    """The whole command, on a copy."""
    # Delta never changes a file, so links are as good as copies.
    copy = shutil.copytree(workspace, workspace.with_name("timed"), copy_function=os.link)
    os.sync()
    seconds, night = timed(metaindex, "nightly", "-w", copy, updates)
    steps = read_table(Workspace.open(copy), RUNS).sort_by("started").to_pylist()[-2:]
    shown = ", ".join(f"{step} {own:.1f} s" for run in steps for step, own in run["timings"])
    counts = f"{night['ingest']['revised']:,} revised, {night['scoring']['scored']:,} scored"
    print(f"nightly, {seconds:.1f} s: {counts}; {shown}", file=sys.stderr)
    shutil.rmtree(copy)
    return seconds


def age(workspace: Workspace, corpus: Corpus, nights: int, updates: Path) -> None:
    """Runs the nights before the last, with `maintain` after every seventh, in this process."""
    for night in range(1, nights):
        nightly(workspace, str(corpus.write_night(night, updates)))
        if night % 7 == 0:
            maintain(workspace, keep_days=0)
    corpus.write_night(nights, updates)


def measure(trained_workspace: Path, folder: Path, nights: int) -> dict[str, float]:
    workspace = Workspace.open(shutil.copytree(trained_workspace, grown := folder / "grown"))
    score(workspace)
    grow(workspace, corpus := Corpus(workspace), folder)
    copy_predictions(workspace, corpus)
    trained = Workspace.open(trained_workspace)
    first, even = (Corpus(trained).write_night(1, folder / str(e), e) for e in (False, True))
    seconds = {"Night 1": time_night(grown, first), "Spread evenly": time_night(grown, even)}
    if nights > 1:
        age(workspace, Corpus(trained), nights, folder / "updates")
        seconds[f"Night {nights}"] = time_night(grown, folder / "updates")
    shutil.rmtree(grown)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--nights", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(options.workspace, Path(scratch), options.nights)
    print_header(*results)
    print_row([f"{seconds:.1f} s" for seconds in results.values()])
