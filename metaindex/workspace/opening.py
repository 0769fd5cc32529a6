"""Finds the model that a command was asked to use, and evaluates it wherever the citations are."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from metaindex.arrays import Arrays
from metaindex.errors import InputError
from metaindex.model.indexer import Indexer

if TYPE_CHECKING:
    from metaindex.model.evaluation import Evaluation


class Opened(NamedTuple):
    indexer: Indexer
    path: Path
    imports: dict[str, Arrays]


def open_model(
    workspace: str | None, model: str | None = None, imports: Sequence[str] = ()
) -> Opened:
    """`model` is an exported file or, with a workspace, an id. The default is the current one."""
    if model and (workspace is None or Path(model).is_file()):
        path = Path(model).absolute()
        indexer = Indexer.load(model)
    elif workspace is None:
        raise InputError("name the model: -w WORKSPACE, or --model FILE")
    else:
        from metaindex.workspace.model_store import open_stored
        from metaindex.workspace.workspace import Workspace

        indexer, path = open_stored(Workspace.open(workspace), model)
    if not imports:
        return Opened(indexer, path, {})
    from metaindex.model.inputs import read_imports

    imported = read_imports(imports, indexer.vocabulary)
    return Opened(indexer.with_imports(imported), path, imported)


def evaluate(
    opened: Opened,
    workspace: str | None,
    paths: Sequence[str] = (),
    point: str = "balanced",
    *,
    include_trained: bool = False,
    all_indexing: bool = False,
    input_format: str | None = None,
    encoding: str = "utf-8",
) -> "Evaluation":
    """On labelled files, with no JVM; or with none given, on the workspace's unseen citations."""
    from metaindex.model.tally import Tallier

    tallier = Tallier(opened.indexer, point, include_trained)
    if paths:
        from metaindex.formats.citations.inputs import read_files
        from metaindex.model.evaluation import evaluate_records
        from metaindex.progress import step

        with step("Evaluating"):
            return evaluate_records(tallier, read_files(paths, input_format, encoding))
    if workspace is None:
        raise InputError("give labelled files to evaluate on, or -w WORKSPACE")
    from metaindex.pipeline.evaluate import evaluate_held_out
    from metaindex.workspace.workspace import Workspace

    return evaluate_held_out(
        Workspace.open(workspace), tallier, opened.path, opened.imports, all_indexing
    )
