"""Reads citations from any supported input format."""

import io
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import repeat
from pathlib import Path

from metaindex.errors import InputError
from metaindex.formats.citations import fields
from metaindex.formats.citations.detect import detect_format
from metaindex.formats.citations.pubmed import read_pubmed
from metaindex.formats.citations.record import Citation, with_text, within_limit
from metaindex.formats.io.source import DEFAULT_ENCODING, Source
from metaindex.formats.io.streams import local_files, open_bytes

# Each format's module and function, imported only when a file needs it.
CITATION_READERS = {
    "nbib": ("citations.nbib", "read_nbib"),
    "ris": ("citations.ris", "read_ris"),
    "ohsumed": ("citations.ohsumed", "read_ohsumed"),
    "text": ("citations.plain", "read_text"),
    "lines": ("citations.plain", "read_lines"),
}
ROW_READERS = {
    "csv": ("io.delimited", "read_delimited"),
    "tsv": ("io.delimited", "read_delimited"),
    "xlsx": ("io.xlsx", "read_xlsx"),
    "jsonl": ("citations.jsonl", "read_jsonl"),
    "bioasq": ("citations.bioasq", "read_articles"),
}
FORMATS = ("pubmed", *ROW_READERS, *CITATION_READERS)
STANDARD_INPUT, STANDARD_INPUT_NAME = "-", "stdin"


def read_citations(
    stream: io.BufferedReader,
    name: str,
    format: str | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Iterator[Citation]:
    """Yields a citation for each record, in order; a bad record's has a `problem`.

    Raises InputError, perhaps after many records, if the file itself is bad. A record with no id
    gets `name#number`, so give each file a name of its own.
    """
    source = Source(stream, name, encoding)
    chosen = format.lower() if format else detect_format(source)
    if chosen not in FORMATS:
        raise InputError(f"{format!r} is not an input format; choose from {', '.join(FORMATS)}")
    citations = read_pubmed(stream, name) if chosen == "pubmed" else _read(source, chosen)
    return map(within_limit, citations)


def read_files(
    paths: Iterable[str | Path], format: str | None = None, encoding: str = DEFAULT_ENCODING
) -> Iterator[Citation]:
    """Reads files, folders, globs and `-` in the order given, once all are known to exist."""
    return (citation for _, citation in read_each(input_files(paths), format, encoding))


def input_files(paths: Iterable[str | Path]) -> list[Path | None]:
    """None stands for standard input."""
    files: list[Path | None] = []
    for path in paths:
        files += [None] if str(path) == STANDARD_INPUT else local_files([path])
    return files


def read_each(
    files: Iterable[Path | None], format: str | None = None, encoding: str = DEFAULT_ENCODING
) -> Iterator[tuple[str, Citation]]:
    """Each record, with the name of its file."""
    for file in files:
        name = str(file or STANDARD_INPUT_NAME)
        with open_bytes(file or sys.stdin.buffer, name) as stream:
            yield from zip(repeat(name), read_citations(stream, name, format, encoding))


def _read(source: Source, format: str) -> Iterator[Citation]:
    module, function = (CITATION_READERS | ROW_READERS)[format]
    read = getattr(import_module(f"metaindex.formats.{module}"), function)
    is_table = format in ROW_READERS
    citations = fields.from_rows(read(source, fields.LAYOUT), source) if is_table else read(source)
    citation = None
    for citation in citations:
        yield with_text(citation)
    if citation is None and not is_table:
        raise InputError(f"{source.name}: holds no records in the format {format!r}")
