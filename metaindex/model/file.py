"""A model as one file: a manifest, and the arrays of each fitted part.

An exported file is packed, to be small. Any other is laid out to be mapped into memory as it is.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metaindex.arrays import Arrays
from metaindex.errors import ModelError
from metaindex.formats.io.atomic import write_atomically
from metaindex.formats.io.bundle import (
    DamagedBundleError,
    bundle_bytes,
    open_bundle,
    read_bundle,
    write_bundle,
)
from metaindex.formats.io.packing import LAYOUT, Packer
from metaindex.model.compact.redundancy import packed, restored

# Format 2 added the names of the ranker's inputs, the second stage, and packing.
FORMAT_VERSION = 2
# The parts of a model that are not methods.
FEATURIZER, MAPPING, COMPLETE = "_featurizer", "_mapping", "_complete"
# In each block of a method, the headings that the block answers for.
FITTED_HEADINGS = "_headings"
MODEL_GROUPS = "model/"
MANIFEST = "manifest"
# A part, the number of its block, and the name of one array.
IN_BLOCK = re.compile(r"(.+?)/(\d+):(.*)")


class ModelFile(NamedTuple):
    manifest: dict[str, Any]
    # For each method or other part, the arrays of each of its blocks.
    parts: dict[str, list[dict[str, NDArray[Any]]]]


def model_group(part: str) -> str:
    return MODEL_GROUPS + part


def save_model(path: Path, model: ModelFile) -> None:
    """Not packed. The file appears whole or not at all."""
    blocks = (
        (f"{part}/{number}", np.frombuffer(bundle_bytes(arrays), np.uint8))
        for part, own in model.parts.items()
        for number, arrays in enumerate(own)
    )
    with write_atomically(path) as stream:
        write_bundle(stream, chain([(MANIFEST, _manifest_bytes(model))], blocks))


def packed_model(model: ModelFile, packer: Packer | None = None) -> memoryview:
    """The content of an exported file."""
    arrays = as_arrays(model)
    return bundle_bytes({MANIFEST: arrays.pop(MANIFEST)} | packed(arrays, packer))


def as_arrays(model: ModelFile) -> Arrays:
    """A whole model as one set of named arrays. `from_arrays` undoes it."""
    return {MANIFEST: _manifest_bytes(model)} | {
        f"{part}/{number}:{name}": array
        for part, own in model.parts.items()
        for number, arrays in enumerate(own)
        for name, array in arrays.items()
    }


def from_arrays(arrays: Arrays) -> ModelFile:
    blocks: defaultdict[tuple[str, int], Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        if found := IN_BLOCK.fullmatch(name):
            blocks[found[1], int(found[2])][found[3]] = array
    parts = defaultdict(list)
    for part, number in sorted(blocks):
        parts[part].append(blocks[part, number])
    return ModelFile(json.loads(arrays[MANIFEST].tobytes()), dict(parts))


def read_model(path: Path, verify: bool = True) -> ModelFile:
    with _reading(path):
        content = open_bundle(path, verify)
        manifest = json.loads(content[MANIFEST].tobytes())
        if manifest["format"] > FORMAT_VERSION:
            raise ModelError(
                f"{path}: has model format {manifest['format']}, from a newer metaindex; upgrade"
            )
        if LAYOUT in content:
            return from_arrays(restored(content) | {MANIFEST: content[MANIFEST]})
        parts = defaultdict(list)
        for name, block in content.items():
            if name != MANIFEST:
                parts[name.rpartition("/")[0]].append(read_bundle(block))
        return ModelFile(manifest, dict(parts))


def packed_digest(path: Path) -> bytes | None:
    """Stands for all that a packed file holds; None for any other. Either is checked whole."""
    with _reading(path):
        if LAYOUT not in (content := open_bundle(path, verify=True)):
            return None
        # The layout names each array by a digest of its own.
        return hashlib.sha256(content[MANIFEST].tobytes() + content[LAYOUT].tobytes()).digest()


def _manifest_bytes(model: ModelFile) -> NDArray[np.uint8]:
    content = json.dumps({"format": FORMAT_VERSION} | model.manifest).encode()
    return np.frombuffer(content, np.uint8)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    except DamagedBundleError as error:
        raise ModelError(f"{path}: not a whole metaindex model; {error}") from None
    except (KeyError, TypeError, ValueError):
        raise ModelError(f"{path}: not a metaindex model; its manifest is not valid") from None
