"""Assigns MeSH headings to MEDLINE citations. docs/python.md describes the names below."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metaindex.api import Indexer, load
    from metaindex.errors import MetaindexError
    from metaindex.formats.citations.inputs import read_files
    from metaindex.formats.citations.record import Citation
    from metaindex.formats.results.suggestions import Heading, Suggestion, Term

__all__ = [
    "Citation",
    "Heading",
    "Indexer",
    "MetaindexError",
    "Suggestion",
    "Term",
    "load",
    "read_files",
]
# Each is imported at first use, so that the command line starts at once.
_MODULES = {
    "Citation": "formats.citations.record",
    "Heading": "formats.results.suggestions",
    "Indexer": "api",
    "MetaindexError": "errors",
    "Suggestion": "formats.results.suggestions",
    "Term": "formats.results.suggestions",
    "load": "api",
    "read_files": "formats.citations.inputs",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
