"""Looks up the titles of a workspace's citations."""

from collections.abc import Callable, Collection
from functools import partial

from metaindex.workspace.reading import read_batches
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace


def title_lookup(workspace: Workspace) -> Callable[[Collection[str]], dict[str, str]]:
    """Gives the title of each of some PMIDs that the workspace has."""
    return partial(_titles, workspace)


def _titles(workspace: Workspace, pmids: Collection[str]) -> dict[str, str]:
    # Spark and the Delta reader escape these two characters differently.
    listed = ", ".join(f"'{pmid}'" for pmid in pmids if "'" not in pmid and "\\" not in pmid)
    if not listed:
        return {}
    batches = read_batches(workspace, CITATIONS, ["pmid", "title"], where=f"pmid IN ({listed})")
    return {row["pmid"]: row["title"] or "" for batch in batches for row in batch.to_pylist()}
