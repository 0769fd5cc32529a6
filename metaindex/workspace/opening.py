"""Finds the model that a command was asked to use."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from metaindex.arrays import Arrays
from metaindex.model.built_in import built_in_file
from metaindex.model.indexer import Indexer
from metaindex.workspace.model_cache import open_file


class Opened(NamedTuple):
    indexer: Indexer
    path: Path
    imports: dict[str, Arrays]


def open_model(
    workspace: str | None, model: str | None = None, imports: Sequence[str] = ()
) -> Opened:
    """`model` is an exported file or, with a workspace, an id.

    The default is the workspace's current model; or with no workspace, the built-in one.
    """
    if model and (workspace is None or Path(model).is_file()):
        indexer, path = open_file(Path(model))
    elif workspace is None:
        indexer, path = open_file(built_in_file())
    else:
        from metaindex.workspace.model_store import open_stored
        from metaindex.workspace.workspace import Workspace

        indexer, path = open_stored(Workspace.open(workspace), model)
    if not imports:
        return Opened(indexer, path, {})
    from metaindex.model.inputs import read_imports

    imported = read_imports(imports, indexer.vocabulary)
    return Opened(indexer.with_imports(imported), path, imported)
