"""Reads citations from any supported input format."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from itertools import repeat
from pathlib import Path

from metaindex.errors import InputError
from metaindex.formats.citations.columns import CitationLayout
from metaindex.formats.citations.detect import detect_format
from metaindex.formats.citations.fields import from_rows
from metaindex.formats.citations.options import FORMATS, ReadOptions
from metaindex.formats.citations.plain import read_lines, read_text
from metaindex.formats.citations.pubmed import read_pubmed
from metaindex.formats.citations.record import Citation, with_text, within_limit
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.source import DEFAULT_ENCODING, Source
from metaindex.formats.io.streams import local_files, open_bytes
from metaindex.formats.io.tables import Row

# Each format's module and function, imported only when a file needs it.
TABLE_READERS = {
    "csv": ("io.delimited", "read_delimited"),
    "tsv": ("io.delimited", "read_delimited"),
    "xlsx": ("io.xlsx", "read_xlsx"),
    "jsonl": ("citations.jsonl", "read_jsonl"),
    "bioasq": ("citations.bioasq", "read_articles"),
}
OTHER_READERS = {
    "bibtex": ("citations.exports.bibtex", "read_bibtex"),
    "endnote-xml": ("citations.exports.endnote_xml", "read_endnote_xml"),
}
STANDARD_INPUT, STANDARD_INPUT_NAME = "-", "stdin"
DEFAULTS = ReadOptions()

Report = Callable[[FileSummary], object]


def read_citations(
    stream: io.BufferedReader,
    name: str,
    options: ReadOptions = DEFAULTS,
    report: Report | None = None,
    *,
    originals: bool = False,
) -> Iterator[Citation]:
    """Yields a citation for each record, in order; a bad record's has a `problem`.

    Raises InputError, perhaps after many records, if the file itself is bad. A record with no id
    gets `name#number`, so give each file a name of its own. `report` is called at the file's end.
    With `originals`, each citation also keeps what is needed to write it out again.
    """
    source = Source(stream, name, options.encoding)
    format = options.format.lower() if options.format else detect_format(source)
    summary = FileSummary(name, FORMATS[format])
    if format == "pubmed":
        citations = read_pubmed(stream, name, originals)
    elif format == "text":
        citations = map(with_text, read_text(source, summary, is_named=bool(options.format)))
    elif format == "lines":
        citations = map(with_text, read_lines(source))
    else:
        rows = _rows(source, format, options, summary)
        citations = map(with_text, from_rows(rows, options, summary, originals))
    for citation in map(within_limit, citations):
        summary.count(citation)
        yield citation
    if not summary.records and format not in ("pubmed", *TABLE_READERS):
        raise InputError(f"{name}: holds no records in the format {format!r}")
    if report:
        report(summary)


def read_files(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    format: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    *,
    columns: Mapping[str, str] | None = None,
    indexed_by: str | None = None,
    keywords_as_headings: bool = False,
) -> Iterator[Citation]:
    """Reads files, folders, globs and `-` in the order given, once all are known to exist."""
    options = ReadOptions(format, encoding, dict(columns or {}), indexed_by, keywords_as_headings)
    files = input_files([paths] if isinstance(paths, str | os.PathLike) else paths)
    return (citation for _, citation in read_each(files, options))


def input_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path | None]:
    """None stands for standard input."""
    files: list[Path | None] = []
    for path in paths:
        files += [None] if str(path) == STANDARD_INPUT else local_files([os.fspath(path)])
    return files


def read_each(
    files: Iterable[Path | None],
    options: ReadOptions = DEFAULTS,
    report: Report | None = None,
    *,
    originals: bool = False,
) -> Iterator[tuple[str, Citation]]:
    """Each record, with the name of its file."""
    for file in files:
        name = str(file or STANDARD_INPUT_NAME)
        with open_bytes(file or sys.stdin.buffer, name) as stream:
            citations = read_citations(stream, name, options, report, originals=originals)
            yield from zip(repeat(name), citations)


def _rows(source: Source, format: str, options: ReadOptions, summary: FileSummary) -> Iterator[Row]:
    if format in TABLE_READERS:
        return _reader(*TABLE_READERS[format])(source, CitationLayout(options.columns))
    if format in OTHER_READERS:
        return _reader(*OTHER_READERS[format])(source)
    return _reader("citations.exports.tagged", "read_tagged")(source, format, summary)


def _reader(module: str, function: str) -> Callable[..., Iterator[Row]]:
    return getattr(import_module(f"metaindex.formats.{module}"), function)
