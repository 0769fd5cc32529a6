"""Where a workspace keeps its search index.

Each run of `search index` writes a new generation under `search/`, and then, in one step, the
pointer that readers follow. The one before stays, for readers that are still using it.
"""

import json
import tempfile
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path

from metaindex.cache import cache_dir
from metaindex.errors import WorkspaceError
from metaindex.workspace import storage
from metaindex.workspace.workspace import SEARCH, SEARCH_POINTER, Workspace

# Raise this when fields or analysis change: queries must be analysed as the documents were.
FORMAT_VERSION = 2
FOLDER, POINTER, MANIFEST = SEARCH, SEARCH_POINTER, "manifest.json"
KNOWLEDGE, MINED = "knowledge.sqlite", "mined.sqlite"
REINDEX = "run `metaindex search index`"


@dataclass(frozen=True)
class Sources:
    """What an index was built from, and where. A run that names none of one kind reuses these."""

    paths: list[str] = field(default_factory=list)
    mesh: list[str] = field(default_factory=list)
    knowledge: list[str] = field(default_factory=list)
    # None for the embedded engine. It never holds credentials.
    url: str | None = None
    certificates: str | None = None


@dataclass(frozen=True)
class Manifest:
    generation: str
    sources: Sources
    documents: dict[str, int] = field(default_factory=dict)
    format: int = FORMAT_VERSION

    def server_index(self, task: str) -> str:
        return f"metaindex-{self.generation}-{task}"


def read_manifest(uri: str) -> Manifest | None:
    if not storage.exists(uri):
        return None
    try:
        stored = json.loads(storage.read_text(uri))
        return Manifest(**stored | {"sources": Sources(**stored["sources"])})
    except (ValueError, KeyError, TypeError):
        raise WorkspaceError(f"{uri} is damaged; {REINDEX} --fresh") from None


def current_manifest(workspace: Workspace) -> Manifest:
    manifest = read_manifest(workspace.path(FOLDER, POINTER))
    if manifest is None:
        raise WorkspaceError(f"{workspace.uri}: has no search index; {REINDEX}")
    if manifest.format not in (1, FORMAT_VERSION):
        raise WorkspaceError(f"{workspace.uri}: the index is from another release; {REINDEX}")
    return manifest


def write_manifest(uri: str, manifest: Manifest) -> None:
    storage.write_text(uri, json.dumps(asdict(manifest), indent=2))


def upload_folder(folder: Path, uri: str) -> None:
    # tantivy's dot files are its locks and its writer's own list; readers need neither.
    for file in folder.rglob("[!.]*"):
        if file.is_file():
            storage.upload(file, f"{uri}/{file.relative_to(folder).as_posix()}")


def local_folder(workspace: Workspace, manifest: Manifest) -> Path:
    """The generation's files. Those of a remote workspace are fetched once, into a cache."""
    uri = workspace.path(FOLDER, manifest.generation)
    if local := storage.local_path(uri):
        return local
    cache = cache_dir() / FOLDER / sha256(workspace.uri.encode()).hexdigest()[:16]
    folder = cache / Path(manifest.generation).name
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        for stale in cache.glob("[!.]*"):
            storage.delete(str(stale))
        with tempfile.TemporaryDirectory(prefix=".", dir=cache) as partial:
            storage.download(uri, copy := Path(partial, "copy"))
            if not folder.exists():
                copy.rename(folder)
    return folder
