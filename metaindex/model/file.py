"""A model as one portable file: a manifest, and a bundle of arrays for each fitted part."""

import json
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metaindex.errors import ModelError
from metaindex.formats.io.atomic import write_atomically
from metaindex.formats.io.bundle import (
    DamagedBundleError,
    bundle_bytes,
    open_bundle,
    read_bundle,
    write_bundle,
)

# Format 2 added the names of the ranker's inputs, and the second stage.
FORMAT_VERSION = 2
# The parts of a model that are not methods.
FEATURIZER, MAPPING, COMPLETE = "_featurizer", "_mapping", "_complete"
# In each block of a method, the headings that the block answers for.
FITTED_HEADINGS = "_headings"
MODEL_GROUPS = "model/"


class ModelFile(NamedTuple):
    manifest: dict[str, Any]
    # For each method or other part, the arrays of each of its blocks.
    parts: dict[str, list[dict[str, NDArray[Any]]]]


def model_group(part: str) -> str:
    return MODEL_GROUPS + part


def save_model(path: Path, model: ModelFile) -> None:
    """The file appears whole or not at all."""
    manifest = json.dumps({"format": FORMAT_VERSION} | model.manifest).encode()
    blocks = (
        (f"{part}/{number}", np.frombuffer(bundle_bytes(arrays), np.uint8))
        for part, own in model.parts.items()
        for number, arrays in enumerate(own)
    )
    with write_atomically(path) as stream:
        write_bundle(stream, chain([("manifest", np.frombuffer(manifest, np.uint8))], blocks))


def read_model(path: Path, verify: bool = True) -> ModelFile:
    try:
        content = open_bundle(path, verify)
        manifest = json.loads(content.pop("manifest").tobytes())
        if manifest["format"] > FORMAT_VERSION:
            raise ModelError(
                f"{path}: has model format {manifest['format']}, from a newer metaindex; upgrade"
            )
        parts = defaultdict(list)
        for name, block in content.items():
            parts[name.rpartition("/")[0]].append(read_bundle(block))
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    except DamagedBundleError as error:
        raise ModelError(f"{path}: not a whole metaindex model; {error}") from None
    except (KeyError, TypeError, ValueError):
        raise ModelError(f"{path}: not a metaindex model; its manifest is not valid") from None
    return ModelFile(manifest, dict(parts))
