"""Evaluates a model wherever the citations are. Only a workspace's citations need Spark."""

from collections.abc import Sequence

from metaindex.errors import InputError, WorkspaceError
from metaindex.formats.citations.inputs import DEFAULTS, input_files, read_each
from metaindex.formats.citations.options import ReadOptions
from metaindex.model.evaluation.summary import Evaluation, evaluate_records
from metaindex.model.evaluation.tally import Tallier
from metaindex.model.inputs import read_imports
from metaindex.progress import note, step
from metaindex.workspace.opening import Opened
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace


def evaluate(
    opened: Opened,
    workspace: str | None,
    paths: Sequence[str] = (),
    point: str = "balanced",
    *,
    include_trained: bool = False,
    all_indexing: bool = False,
    reading: ReadOptions = DEFAULTS,
    imports: Sequence[str] = (),
) -> Evaluation:
    """On labelled files; or with none given, on the workspace's unseen citations.

    All `imports` are measured, and the model also reads those that it was trained with.
    """
    indexer = opened.indexer
    imported = opened.imports | read_imports(imports, indexer.vocabulary)
    used = {name: arrays for name, arrays in imported.items() if indexer.uses_import(name)}
    tallier = Tallier(indexer.with_imports(used), point, include_trained, imported)
    if paths:
        records = read_each(input_files(paths), reading, lambda summary: note(str(summary)))
        with step("Evaluating"):
            return evaluate_records(tallier, (citation for _, citation in records))
    if workspace is None:
        raise InputError("give labelled files to evaluate on, or -w WORKSPACE")
    from metaindex.pipeline.score.held_out import evaluate_held_out

    return evaluate_held_out(Workspace.open(workspace), tallier, opened.path, used, all_indexing)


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
