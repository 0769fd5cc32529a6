"""The user's folder for things that can be fetched or built again."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """METAINDEX_CACHE, else `metaindex` under the XDG cache folder. It may not exist yet."""
    if chosen := os.environ.get("METAINDEX_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "metaindex"
