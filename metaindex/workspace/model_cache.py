"""Keeps models in the user's cache, unpacked, so that they are mapped into memory at once."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from metaindex.cache import cache_dir, writing_cache
from metaindex.errors import InputError, ModelError, SetupError
from metaindex.model.file import FORMAT_VERSION, packed_digest, read_model, save_model
from metaindex.model.indexer import Indexer
from metaindex.progress import step

# Older files go, unless they were opened so lately that a job may still be sending them out.
CACHED_MODELS, IN_USE_SECONDS = 4, 600


def open_cached(key: bytes, write: Callable[[Path], None]) -> tuple[Indexer, Path]:
    """`key` stands for all that goes into the model. `write` saves it, if it is not there."""
    digest = hashlib.sha256(bytes([FORMAT_VERSION]) + key).hexdigest()
    path = cache_dir() / "models" / f"{digest[:24]}.metaindex"
    # A copy that is missing or damaged is made again.
    with suppress(ModelError):
        indexer = Indexer.load(path)
        with suppress(OSError):
            path.touch()
        return indexer, path
    with writing_cache(path.parent):
        _evict(path.parent)
        write(path)
    return Indexer.load(path), path


def open_file(file: Path) -> tuple[Indexer, Path]:
    """A model file, and the file that other processes should open for it."""
    if (key := packed_digest(file)) is None:
        return Indexer.load(file, verify=False), file.absolute()

    def unpack(path: Path) -> None:
        with step(f"Unpacking {file.name}, once"):
            save_model(path, read_model(file))

    try:
        return open_cached(key, unpack)
    except (SetupError, InputError):
        # With nowhere to write, as in many containers, each process unpacks for itself.
        return Indexer.load(file), file.absolute()


def _evict(folder: Path) -> None:
    # Another process may be evicting too.
    with suppress(FileNotFoundError):
        used = sorted(((f.stat().st_mtime, f) for f in folder.glob("*.metaindex")), reverse=True)
        for when, file in used[CACHED_MODELS - 1 :]:
            if time.time() - when > IN_USE_SECONDS:
                file.unlink()
