"""What a set of seed articles has in common, and a search that would find more like them."""

from metaindex.analysis.seeds import Analysis, analyze

__all__ = ["Analysis", "analyze"]
