"""A model's id: a digest of all that decides it. The same run therefore finds its own work."""

import hashlib
import inspect
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from metaindex.methods.registry import BUILT_IN, method_class
from metaindex.selection.settings import Settings

PACKAGE = Path(__file__).parents[1]
LEARNING_CODE = ("mesh", "text", "methods", "selection", "model")


def model_id(settings: Settings, inputs: Iterable[Any], imports: Collection[str] = ()) -> str:
    """`inputs` are buffers that stand for the citations, MeSH and whatever else was read."""
    digest = hashlib.sha256(json.dumps(settings.model_dump(), sort_keys=True).encode())
    for content in inputs:
        digest.update(content)
    sources = [
        file for folder in LEARNING_CODE for file in sorted((PACKAGE / folder).rglob("*.py"))
    ]
    named = [*settings.methods, *settings.evidence]
    added = [method_class(name) for name in named if name not in (*BUILT_IN, *imports)]
    for file in sources + [Path(inspect.getfile(kind)) for kind in added]:
        digest.update(file.read_bytes())
    return f"{settings.profile}-{digest.hexdigest()[:10]}"
