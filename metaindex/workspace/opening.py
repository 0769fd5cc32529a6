"""Finds the model that a command was asked to use."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from metaindex.arrays import Arrays
from metaindex.errors import InputError
from metaindex.model.indexer import Indexer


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
