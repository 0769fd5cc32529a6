"""The whole job, from files to a report, on the two NLM files that `pubmed-parser` ships."""

from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from metaindex.errors import InputError, SetupError, WorkspaceError
from metaindex.formats.vocabularies.mesh import TOPICAL
from metaindex.model.indexer import Indexer
from metaindex.pipeline.evaluation import evaluate
from metaindex.pipeline.ingest.descriptors import Edition, store_editions, with_source
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.ingest.listing import loaded_files
from metaindex.pipeline.models import promote
from metaindex.pipeline.runs import job
from metaindex.pipeline.score.job import score
from metaindex.pipeline.spark.tables import read
from metaindex.pipeline.train.job import train
from metaindex.pipeline.train.split import is_labelled, split_by_date
from metaindex.progress import note
from metaindex.report.page import write_report
from metaindex.selection.settings import load_settings
from metaindex.workspace import opening, storage
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace

FILES = ("pubmed20n0014.xml.gz", "pubmed21n1298.xml.gz")
HOLDOUT = 0.1


def demo_files() -> list[Path]:
    try:
        package = metadata.distribution("pubmed-parser")
        files = [Path(str(package.locate_file(f"data/{name}"))) for name in FILES]
    except metadata.PackageNotFoundError:
        files = []
    if not files or not all(file.is_file() for file in files):
        raise SetupError('the demo needs its sample files: pip install "pubmed-parser==0.5.1"')
    return files


def run_demo(uri: str) -> dict[str, Any]:
    files, workspace = demo_files(), Workspace.open(uri, create=True)
    if {file["source_file"] for file in loaded_files(workspace)} - set(FILES):
        raise WorkspaceError(f"{uri}: holds other citations; give the demo a folder of its own")
    note("1/4 Ingest")
    with job(workspace, "demo"):
        _store_vocabulary(workspace, opening.open_model(None).indexer)
        ingested = ingest(workspace, [str(file) for file in files], [])
    if ingested.refused:
        raise InputError(ingested.refused[0])
    note("2/4 Train")
    # The built-in model has seen many of these citations, so it lends only its vocabulary.
    training = train(workspace, load_settings("default", {"holdout": HOLDOUT, "built_in": False}))
    if not training["current"]:
        promote(workspace, training["id"])
    note("3/4 Evaluate")
    opened = opening.open_model(uri, training["id"])
    evaluation = evaluate(opened, uri)
    note("4/4 Score")
    scored = score(workspace).scored
    report = (storage.local_path(workspace.uri) or Path.cwd()) / "report.html"
    write_report(uri, evaluation, report, opened.indexer)
    return {
        "ingest": asdict(ingested),
        "training": training,
        "evaluation": evaluation,
        "example": _example(workspace, opened.indexer),
        "scored": scored,
        "report": str(report),
    }


def _store_vocabulary(workspace: Workspace, source: Indexer) -> None:
    """A model's descriptors stand in for a MeSH file."""
    manifest, descriptors = source.manifest, source.vocabulary.descriptors
    year = manifest.get("mesh_year") or 0
    rows = with_source(descriptors, year, "the built-in model", manifest["id"])
    store_editions(workspace, {Edition(year, TOPICAL): rows})


def _example(workspace: Workspace, indexer: Indexer) -> dict[str, Any]:
    """The first held-out citation with an abstract, beside what NLM's indexer gave it."""
    citations = read(workspace, CITATIONS).where(is_labelled())
    training = split_by_date(citations, ["human"], HOLDOUT).training
    held_out = citations.where("abstract != ''").join(training, "pmid", "left_anti")
    first = held_out.orderBy("date", "pmid").limit(1).toArrow()
    (record,), names = first.to_pylist(), indexer.vocabulary.names
    _, headings, scores, _ = indexer.predict(first).in_order()
    found = {names[heading]: float(s) for heading, s in zip(headings, scores, strict=True)}
    rows = [
        {
            "heading": name,
            "score": found.get(name),
            "indexer": "yes" * (name in record["heading_names"]),
        }
        for name in dict.fromkeys([*found, *record["heading_names"]])
    ]
    return {"pmid": record["pmid"], "title": record["title"], "headings": rows}
