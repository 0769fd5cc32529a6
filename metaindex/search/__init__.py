"""Precision-medicine retrieval: articles and trials for a cancer patient."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metaindex.search.api import search

__all__ = ["search"]


def __getattr__(name: str) -> object:
    # At first use, so that executors and the command line do not load the whole of search.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)
