"""Looks up some of a workspace's citations, or just their titles."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from metaindex.workspace.reading import read_batches
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace


def title_lookup(workspace: Workspace) -> Callable[[Collection[str]], dict[str, str]]:
    """Gives the title of each of some PMIDs that the workspace has."""
    return partial(_titles, workspace)


def _titles(workspace: Workspace, pmids: Collection[str]) -> dict[str, str]:
    rows = citation_rows(workspace, pmids, ["pmid", "title"])
    return {row["pmid"]: row["title"] or "" for row in rows}


def citation_rows(
    workspace: Workspace, pmids: Collection[str], columns: Sequence[str]
) -> list[dict[str, Any]]:
    # Spark and the Delta reader escape these two characters differently.
    listed = ", ".join(f"'{pmid}'" for pmid in pmids if "'" not in pmid and "\\" not in pmid)
    if not listed:
        return []
    batches = read_batches(workspace, CITATIONS, columns, where=f"pmid IN ({listed})")
    return [row for batch in batches for row in batch.to_pylist()]
