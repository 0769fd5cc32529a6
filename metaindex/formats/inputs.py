"""Reads citations from any supported input format."""

import io
from collections.abc import Iterator

from metaindex.formats.citations import Citation
from metaindex.formats.pubmed import read_pubmed


def read_citations(stream: io.BufferedReader, name: str) -> Iterator[Citation]:
    return read_pubmed(stream, name)
