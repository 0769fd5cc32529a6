"""Named arrays that are too large for memory: written piece by piece, then memory-mapped."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

INDEX = "index.json"


def write_stack(folder: Path, pieces: Iterable[Mapping[str, NDArray[Any]]]) -> None:
    """Each array is its pieces end to end, and has a file of its own."""
    folder.mkdir(exist_ok=True)
    files: dict[str, IO[bytes]] = {}
    layouts: dict[str, tuple[str, tuple[int, ...]]] = {}
    with ExitStack() as closing:
        for piece in pieces:
            for name, array in piece.items():
                layout = (array.dtype.str, array.shape[1:])
                if layouts.setdefault(name, layout) != layout:
                    raise TypeError(f"{name}: a piece is {layout}, after {layouts[name]}")
                if name not in files:
                    files[name] = closing.enter_context((folder / name).open("wb"))
                files[name].write(np.ascontiguousarray(array).data)
    (folder / INDEX).write_text(json.dumps(layouts))


def open_stack(folder: Path) -> dict[str, NDArray[Any]]:
    """Read-only, so that the system counts none of it as the process's own memory."""
    return {
        name: np.frombuffer(_mapped(folder / name), dtype).reshape(-1, *shape)
        for name, (dtype, shape) in json.loads((folder / INDEX).read_text()).items()
    }


def _mapped(path: Path) -> pa.Buffer:
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()
