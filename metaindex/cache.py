"""The user's folder for things that can be fetched or built again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metaindex.errors import SetupError


def cache_dir() -> Path:
    """METAINDEX_CACHE, else `metaindex` under the XDG cache folder. It may not exist yet."""
    if chosen := os.environ.get("METAINDEX_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "metaindex"


@contextmanager
def writing_cache(folder: Path) -> Iterator[None]:
    """Makes a folder of the cache, and says what to do if the block cannot write there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        cause = f"cannot be written ({error.strerror})"
        raise SetupError(f"{folder}: {cause}; set METAINDEX_CACHE to another folder") from None
