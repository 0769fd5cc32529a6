"""Finds the citations, if there are any, on which a report can measure a model."""

from metaindex.errors import WorkspaceError
from metaindex.model.evaluation import Evaluation
from metaindex.progress import note
from metaindex.workspace.opening import Opened, evaluate
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace


def evaluate_unseen(opened: Opened, workspace: str, point: str) -> Evaluation | None:
    """On the workspace's citations. Spark starts only if the model may have missed some."""
    manifest = opened.indexer.manifest
    opened.indexer.check_point(point)
    has_changed = Workspace.open(workspace).version(CITATIONS) != manifest["citations_version"]
    if manifest["held_out"] or has_changed:
        try:
            return evaluate(opened, workspace, point=point)
        except WorkspaceError as error:
            note(str(error))
    note("Nothing is held out, so the report gives cross-validated figures, at the balanced point")
    return None
