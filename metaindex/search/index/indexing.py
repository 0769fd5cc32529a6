"""Builds a new generation of the search index, and publishes it if all goes well."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from metaindex.errors import InputError, MetaindexError, WorkspaceError
from metaindex.formats.search.documents import TASKS
from metaindex.formats.search.pubtator import mesh_entity
from metaindex.formats.vocabularies.mesh import SUPPLEMENTARY
from metaindex.pipeline.ingest.descriptors import load_mesh
from metaindex.pipeline.runs import Run, job, scratch_folder
from metaindex.pipeline.score.apply import shipped_model
from metaindex.pipeline.search_documents import gather
from metaindex.pipeline.spark.files import InputFile, list_files
from metaindex.progress import note, step
from metaindex.search.engines import server
from metaindex.search.engines.connection import Address, Connection
from metaindex.search.extra import require
from metaindex.search.index import loading, store
from metaindex.search.index.mining import EARLIER_PAGE, LAST_PAGE, write_mined
from metaindex.search.index.prepare import Preparer
from metaindex.search.index.sources import KnowledgeFiles, read_knowledge_files, read_mesh_files
from metaindex.search.index.store import FOLDER, MANIFEST, POINTER, Manifest, Sources
from metaindex.search.language import knowledge
from metaindex.workspace import storage
from metaindex.workspace.model_store import model_log, open_stored
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import Workspace

DISEASE_TREE = "C"


@dataclass(frozen=True)
class IndexSummary:
    generation: str
    # "embedded", or the server's URL.
    engine: str
    abstracts: int
    trials: int
    skipped: int
    with_predicted_headings: int


def build_index(
    uri: str, given: Sources, embedded: bool = False, fresh: bool = False
) -> IndexSummary:
    """Whatever `given` leaves out is as in the last run, unless `fresh`."""
    if given.url:
        Address.of(given.url)
    # Before the workspace is made, so that a mistyped path leaves nothing behind.
    list_files([*given.paths, *given.mesh, *given.knowledge])
    workspace = Workspace.open(uri, create=bool(given.paths))
    sources = _with_last_run(workspace, given, embedded, fresh)
    address = Address.of(sources.url, sources.certificates) if sources.url else None
    if address:
        with closing(Connection(address)) as connection:
            connection.request("GET", "_cluster/health")
    else:
        require("tantivy")
    with job(workspace, "search index") as run:
        run.inputs = [*sources.paths, *sources.mesh, *sources.knowledge]
        manifest = Manifest(run.id, replace(sources, url=address.url if address else None))
        previous = _serving(workspace)
        try:
            # Written first, so that the next run can clear up after one that was killed.
            store.write_manifest(workspace.path(FOLDER, run.id, MANIFEST), manifest)
            counts = _build(workspace, manifest, address, run)
            store.write_manifest(
                workspace.path(FOLDER, POINTER), replace(manifest, documents=counts)
            )
        finally:
            _prune(workspace, {previous, _serving(workspace)}, address)
    return IndexSummary(run.id, manifest.sources.url or "embedded", **run.counts)


def _serving(workspace: Workspace) -> str | None:
    try:
        manifest = store.read_manifest(workspace.path(FOLDER, POINTER))
    except WorkspaceError:
        return None
    return manifest.generation if manifest else None


def _with_last_run(workspace: Workspace, given: Sources, embedded: bool, fresh: bool) -> Sources:
    manifest = None if fresh else store.read_manifest(workspace.path(FOLDER, POINTER))
    last = manifest.sources if manifest else Sources()
    paths, mesh, folders = (
        list(map(storage.to_uri, places)) for places in (given.paths, given.mesh, given.knowledge)
    )
    for dropped in [path for path in last.paths if paths and path not in paths]:
        note(f"{dropped} was in the last index; it is not named now, so it is left out")
    url = None if embedded else given.url or last.url
    certificates = given.certificates or (last.certificates if url == last.url else None)
    sources = Sources(
        paths or last.paths, mesh or last.mesh, folders or last.knowledge, url, certificates
    )
    try:
        list_files([*sources.paths, *sources.mesh, *sources.knowledge])
    except InputError as error:
        advice = "the last run read it; name what to read now, or start anew with --fresh"
        raise InputError(f"{error} ({advice})") from None
    return sources


def _build(
    workspace: Workspace, manifest: Manifest, address: Address | None, run: Run
) -> dict[str, int]:
    sources, uri = manifest.sources, workspace.path(FOLDER, manifest.generation)
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder(workspace))
        local = storage.local_path(uri)
        folder = local or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with run.timed("read"), step("Reading documents and vocabularies"):
            known = read_knowledge_files(_inputs(workspace, sources.knowledge, sources.mesh))
            # The driver prepares the vocabularies while the executors parse.
            pool = stack.enter_context(ThreadPoolExecutor(1))
            preparing = pool.submit(_preparer, workspace, sources, known, folder / store.KNOWLEDGE)
            files = _inputs(workspace, sources.paths, [*sources.mesh, *sources.knowledge])
            collection = gather(workspace, files, known.annotations, scratch)
            preparer = preparing.result()
        for problem in collection.problems:
            note(f"Skipped {problem}")
        if not collection.counts:
            raise InputError("nothing to index: name files of abstracts or trials, or run `ingest`")
        model = None
        if collection.unindexed and model_log(workspace):
            indexer, path = open_stored(workspace)
            run.model = indexer.manifest["id"]
            model = shipped_model(path)
        prepare = partial(loading.prepared, preparer, model)
        with run.timed("index"), step("Indexing"):
            if address:
                seen = loading.load_server(collection, prepare, address, manifest)
            else:
                seen = loading.load_embedded(collection, prepare, folder)
            if seen[EARLIER_PAGE] and not seen[LAST_PAGE]:
                note(
                    "Trials are missing: each saved page of ClinicalTrials.gov's API has a"
                    " nextPageToken. Fetch the pages that follow, and index them all"
                )
            write_mined(folder / store.MINED, seen, knowledge.Knowledge(folder / store.KNOWLEDGE))
            if not local:
                store.upload_folder(folder, uri)
    run.counts = {task: collection.counts.get(task, 0) for task in TASKS}
    predicted = collection.unindexed if model else 0
    run.counts |= {"skipped": collection.skipped, "with_predicted_headings": predicted}
    return collection.counts


def _inputs(workspace: Workspace, paths: list[str], besides: list[str]) -> list[InputFile]:
    """A folder of inputs may also hold the vocabularies, or the workspace itself."""
    others = {file.uri for file in list_files(besides)}
    return [
        file
        for file in list_files(paths)
        if file.uri not in others
        and not workspace.owns(file.uri)
        and not file.uri.startswith(workspace.path(FOLDER, ""))
    ]


def _preparer(
    workspace: Workspace, sources: Sources, known: KnowledgeFiles, path: Path
) -> Preparer:
    if sources.mesh or not workspace.has(DESCRIPTORS):
        records = read_mesh_files(list_files(sources.mesh))
    else:
        records, _ = load_mesh(workspace)
    rows = [row for row in records.to_pylist() if row["record_class"] > SUPPLEMENTARY]
    if not rows:
        note("With no MeSH (--mesh FILE), headings and their entry terms are not matched")
    if not known.entries:
        note("With no vocabularies (--knowledge DIR), gene aliases are not matched")
    concepts = knowledge.mesh_concepts(rows)
    concepts += knowledge.disease_concepts(known.entries) + knowledge.gene_concepts(known.entries)
    knowledge.write_knowledge(path, concepts, known.entries)
    diseases = (r for r in rows if any(n.startswith(DISEASE_TREE) for n in r["tree_numbers"]))
    return Preparer(concepts, {mesh_entity(row["ui"]) for row in diseases})


def _prune(workspace: Workspace, kept: set[str | None], address: Address | None) -> None:
    """Removes other generations. One that cannot be removed now is tried again next time."""
    for entry in storage.entries(workspace.path(FOLDER)):
        if not entry.is_folder or entry.name in kept:
            continue
        try:
            manifest = store.read_manifest(f"{entry.uri}/{MANIFEST}")
            if manifest is None:
                continue
            if manifest.sources.url:
                _drop_from_server(manifest, address)
            storage.delete(entry.uri)
        except (MetaindexError, OSError) as error:
            note(f"The old index {entry.name} could not be removed: {error}")


def _drop_from_server(manifest: Manifest, address: Address | None) -> None:
    names = [manifest.server_index(task) for task in TASKS]
    # This run's credentials are for this run's server only.
    if address is None or address.url != manifest.sources.url:
        note(f"{manifest.sources.url} is no longer used; delete {' and '.join(names)} there")
        return
    with closing(Connection(address)) as connection:
        for name in names:
            server.delete_index(connection, name)
