"""The MeSH years that a workspace holds, and what changed between them. Needs no JVM."""

from typing import Any

import pyarrow.compute as pc

from metaindex.errors import WorkspaceError
from metaindex.formats.vocabularies.mesh import SCHEMA, SUPPLEMENTARY
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.model.adjustments import mesh_changes
from metaindex.workspace.reading import read_table
from metaindex.workspace.tables import DESCRIPTORS
from metaindex.workspace.workspace import Workspace


def vocabularies(workspace: Workspace) -> dict[int, Vocabulary]:
    """By year, which is 0 where a file's name gave none."""
    rows = read_table(workspace, DESCRIPTORS, ["year", *SCHEMA.names])
    rows = rows.filter(pc.greater(rows["record_class"], SUPPLEMENTARY))
    return {
        year: Vocabulary.from_records(rows.filter(pc.equal(rows["year"], year)).drop(["year"]))
        for year in pc.unique(rows["year"]).to_pylist()
    }


def year_changes(workspace: Workspace, since: int | None = None) -> dict[str, Any]:
    """What the newest year added, renamed and deleted, against `since` or the one before it."""
    years = vocabularies(workspace)
    if len(years) < 2:
        raise WorkspaceError(
            "the workspace holds fewer than two MeSH years; add one with `ingest --mesh FILE`"
        )
    *earlier, newest = sorted(years)
    since = earlier[-1] if since is None else since
    if since not in earlier:
        held = ", ".join(map(str, earlier))
        raise WorkspaceError(f"--since {since}: the workspace's earlier MeSH years are {held}")
    old, new = years[since], years[newest]
    changes = mesh_changes(old, new)

    def name(vocabulary: Vocabulary, ui: str) -> str:
        return vocabulary.names[vocabulary.numbers[ui]]

    def successor(ui: str) -> str | None:
        # NLM keeps a deleted heading's name as an entry term of the one that replaces it.
        found = new.find(name(old, ui))
        return None if found is None else new.names[found]

    return {
        "from": since,
        "to": newest,
        "added": [{"ui": ui, "name": name(new, ui)} for ui in changes.added],
        "renamed": [
            {"ui": ui, "name": name(new, ui), "was": name(old, ui)} for ui in changes.renamed
        ],
        "deleted": [
            {"ui": ui, "name": name(old, ui), "now_under": successor(ui)} for ui in changes.deleted
        ],
    }
