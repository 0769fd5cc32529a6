"""Makes `format-1.tar.xz`: what commit 558d385 stores and prints for some invented text.

    git worktree add /tmp/558d385 558d385
    PYTHONPATH=/tmp/558d385 python tests/released/make.py

Every import below is that commit's. `tests/released/__init__.py` lists what the archive holds.
"""

import json
import os
import shutil
import tarfile
from pathlib import Path

from deltalake import DeltaTable
from typer.testing import CliRunner

from metaindex.cli import app
from tests.corpus import DESCRIPTORS, invented_citations
from tests.invented import write_mesh, write_pubmed
from tests.search.invented import write_collection

ARCHIVE = Path(__file__).resolve().with_name("format-1.tar.xz")
# A workspace records the paths of its inputs, so they are the same wherever this runs.
FOLDER = Path("/tmp/format-1")
PATIENT = ["--disease=melanoma", "--gene=BRAF (V600E)", "--age=64", "--sex=male"]
NUMBERED = """id,title,abstract
9001,A local note on bazel syndrome,We dosed rats. Baxa baxb baxc.
9002,A local note on dezelosis,Patients aged 71 years were seen. Dexa dexb.
"""
UNNUMBERED = """title,abstract
A poster on fizel syndrome,Patients aged 8 years were seen. Fixa fixb.
A poster on gozelosis,We dosed rats. She recovered. Goxa goxd.
"""


def unindexed(citation):
    return citation._replace(heading_uis=(), heading_names=(), status="In-Process")


def carelessly_indexed(citation):
    """Some lose a heading, so that the ranker's scores are not all 0 or 1."""
    skipped = int(citation.pmid) % 7
    uis, names = (
        [*own[:skipped], *own[skipped + 1 :]]
        for own in (citation.heading_uis, citation.heading_names)
    )
    return citation._replace(heading_uis=uis, heading_names=names)


def write_inputs(folder):
    # The search collection has the PMIDs below 100.
    indexed = list(map(carelessly_indexed, invented_citations(160, first_pmid=101)))
    waiting = invented_citations(10, seed=1, first_pmid=1001)
    new, others = invented_citations(9, seed=2, first_pmid=2001), invented_citations(6, seed=3)

    def reworded(at, **changes):
        return indexed[at]._replace(abstract=others[at].abstract, **changes)

    first = [*map(unindexed, new[:3]), reworded(0), indexed[1], reworded(2, version=2)]
    first += [*waiting[:4], others[0]._replace(pmid="")]
    second = [*map(unindexed, new[3:6]), reworded(3), *waiting[4:6]]
    second += [indexed[6]._replace(deleted=True)]
    third = [*map(unindexed, new[6:]), reworded(4), waiting[6]]
    third += [indexed[2]._replace(version=2, deleted=True), indexed[7]._replace(deleted=True)]
    write_mesh(folder / "desc2024.xml", DESCRIPTORS)
    write_pubmed(folder / "baseline/pubmed24n0001.xml.gz", [*indexed, *map(unindexed, waiting)])
    write_pubmed(folder / "updates/pubmed24n0002.xml.gz", first)
    write_pubmed(folder / "updates/pubmed24n0003.xml.gz", second)
    write_pubmed(folder / "later/pubmed24n0004.xml.gz", third)
    unseen = invented_citations(20, seed=4, first_pmid=5001)
    unseen[15:] = [citation._replace(abstract="") for citation in unseen[15:]]
    write_pubmed(folder / "unseen.xml", unseen)
    (folder / "own").mkdir()
    (folder / "own/numbered.csv").write_text(NUMBERED)
    (folder / "own/unnumbered.csv").write_text(UNNUMBERED)
    write_collection(folder / "search")


def run(command, *arguments):
    result = CliRunner().invoke(app, [*command.split(), *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def make_workspace():
    run("ingest -w workspace --mesh inputs/desc2024.xml inputs/baseline")
    shutil.copytree("workspace", "scratch")
    run("train -w scratch --profile paper --set repeats=2")
    run("models export -w scratch paper.metaindex")
    shutil.rmtree("scratch")
    run("train -w workspace")
    run("models export -w workspace default.metaindex")
    run("score -w workspace")
    run("ingest -w workspace inputs/own/numbered.csv inputs/own/unnumbered.csv")
    for night in sorted(Path("inputs/updates").iterdir()):
        run("nightly -w workspace", str(night))
    sources = "--mesh inputs/search/desc2024.xml --knowledge inputs/search/knowledge"
    run(f"search index -w workspace {sources} inputs/search/documents")


def write_outputs(folder):
    folder.mkdir()
    for profile in ("default", "paper"):
        printed = run(f"suggest --model {profile}.metaindex --json inputs/unseen.xml")
        (folder / f"suggest-{profile}.jsonl").write_text(printed)
    for table in ("citations", "predictions", "audits"):
        rows = DeltaTable(f"workspace/tables/{table}").to_pyarrow_table().to_pylist()
        rows.sort(key=lambda row: (row["pmid"], row.get("ui")))
        (folder / f"{table}.json").write_text(json.dumps(rows, default=str))
    (folder / "search.json").write_text(run("search query -w workspace --json", *PATIENT))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=int(member.mtime), deep=False)


if __name__ == "__main__":
    FOLDER.mkdir()
    os.chdir(FOLDER)
    write_inputs(Path("inputs"))
    make_workspace()
    write_outputs(Path("outputs"))
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for entry in sorted(Path().iterdir()):
            archive.add(entry, filter=without_owner)
    shutil.rmtree(FOLDER)
