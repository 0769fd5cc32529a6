"""Times `nightly` on 20,000 records, against a workspace grown to a given size.

    python benchmarks/nightly.py grow TRAINED_WORKSPACE FOLDER CITATIONS
    python benchmarks/nightly.py time FOLDER [--deletion-vectors]

`grow` repeats a scored workspace's citations and predictions under new PMIDs, and writes a night:
4,000 new citations, and 16,000 revisions spread evenly over the table, which is the worst case.
Of those, 1,000 change the text, up to 3,000 change the headings, and the rest no stored field.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from metaindex.formats.citations import Citation
from metaindex.pipeline.model_tables import PREDICTIONS, SCORINGS
from metaindex.pipeline.reading import commit_digest, read_table
from metaindex.pipeline.score import last_scoring, score
from metaindex.pipeline.tables import CITATIONS, REVISIONS, RUNS
from metaindex.pipeline.workspace import Workspace

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.invented import write_pubmed

NEW, REWORDED, REINDEXED, UNCHANGED = 4_000, 1_000, 3_000, 12_000


def grow(source: str, folder: Path, size: int) -> None:
    score(Workspace.open(source))
    workspace = Workspace.open(shutil.copytree(source, folder / "grown"))
    copies = size // workspace.read(CITATIONS).count()
    for table in (CITATIONS, REVISIONS, PREDICTIONS):
        rows = workspace.read(table).coalesce(1)
        numbers = workspace.spark.range(1, copies, numPartitions=copies - 1)
        repeated = numbers.crossJoin(rows.hint("broadcast"))
        renamed = repeated.selectExpr("* EXCEPT (id, pmid)", "concat(id, lpad(pmid, 8, '0')) pmid")
        workspace.append(table, renamed)
    version = workspace.version(CITATIONS)
    commit = commit_digest(workspace, CITATIONS, version)
    row = last_scoring(workspace) | {"citations_version": version, "citations_commit": commit}
    workspace.append(SCORINGS, workspace.frame(SCORINGS, [row | {"number": row["number"] + 1}]))

    total = NEW + REWORDED + REINDEXED + UNCHANGED
    stored = workspace.read(CITATIONS).drop("source_file", "text_hash", "content_hash")
    sample = stored.sample(1.1 * total / size, seed=0).toArrow().to_pylist()
    records = [Citation(**row) for row in sorted(sample, key=lambda r: r["pmid"][::-1])[:total]]
    for at, record in enumerate(records):
        if at % 20 < 4:
            records[at] = record._replace(pmid=f"9999{at:08}")
        elif at % 20 < 5:
            records[at] = record._replace(abstract=f"{record.abstract} Corrected.")
        elif at % 20 < 8:
            records[at] = record._replace(
                heading_uis=[*record.heading_uis, "D000818"],
                heading_names=[*record.heading_names, "Animals"],
            )
    write_pubmed(folder / "updates" / "pubmed26n1400.xml.gz", records)


def time_night(folder: Path, deletion_vectors: bool) -> None:
    # Delta never changes a file, so links are as good as copies.
    copy = shutil.copytree(folder / "grown", folder / "timed", copy_function=os.link)
    metaindex = [sys.executable, "-m", "metaindex"]
    if deletion_vectors:
        for table in (CITATIONS, PREDICTIONS):
            spark, name = (
                Workspace.open(copy).spark,
                f"delta.`{copy.absolute()}/tables/{table.name}`",
            )
            spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES (delta.enableDeletionVectors = true)")
    started = time.perf_counter()
    subprocess.run([*metaindex, "nightly", "-w", copy, folder / "updates"], check=True)
    print(f"nightly: {time.perf_counter() - started:.1f} s")
    for run in read_table(Workspace.open(copy), RUNS).sort_by("started").to_pylist()[-2:]:
        print(run["job"], {step: round(seconds, 1) for step, seconds in run["timings"]})
    shutil.rmtree(copy)


if __name__ == "__main__":
    if sys.argv[1] == "grow":
        grow(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
    else:
        time_night(Path(sys.argv[2]), "--deletion-vectors" in sys.argv)
