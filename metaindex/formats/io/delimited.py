"""Reads and writes CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

from metaindex.formats.io.source import MAX_RECORD_CHARACTERS, TOO_LONG, Source
from metaindex.formats.io.tables import (
    HEADER_SEARCH_ROWS,
    Header,
    Layout,
    Row,
    Unreadable,
    header_candidates,
    table_rows,
)

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# A lone dash, a negative number, or an export's way to keep leading zeros.
CONSTANT = re.compile(r'-|-\d+(?:[.,]\d+)?|="[\w ./-]*"')

# The limit is the process's own, and by default shorter than some author lists.
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))


def read_delimited(source: Source, layout: Layout) -> Iterator[Row]:
    lines = source.lines()
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    candidates = header_candidates([line for _, line in top])
    found = max(candidates, key=lambda candidate: layout.fit(candidate[2]), default=None)
    if not found or not layout.fit(found[2]):
        raise layout.no_header(source.name, [line.strip() for _, line in top if line.strip()][:1])
    index, separator, names = found
    header = Header(names, layout.positions(names), separator)
    body = chain(top[index + 1 :], lines)
    rows: Iterable[tuple[int, Sequence[str] | Unreadable]]
    if separator == "\t" and not layout.is_quoted(names) and '"' not in top[index][1]:
        rows = ((number, _unquoted_cells(line)) for number, line in body)
    else:
        rows = _split(source, body, separator, len(names))
    yield from table_rows(rows, header, f"{source.name}, line {index + 1}")


def _unquoted_cells(line: str) -> list[str]:
    return line.removesuffix("\n").split("\t")


def _split(
    source: Source, lines: Iterable[tuple[int, str]], separator: str, width: int
) -> Iterator[tuple[int, Sequence[str] | Unreadable]]:
    start = end = size = 0
    last_line = ""

    def feed() -> Iterator[str]:
        nonlocal start, end, size, last_line
        for end, last_line in lines:
            start, size = start or end, size + len(last_line)
            if size > MAX_RECORD_CHARACTERS:
                raise source.error(start, f"the row {TOO_LONG}; is a quote left open?")
            yield last_line

    reader = csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        start = size = 0
        cells: Sequence[str] | Unreadable
        try:
            cells = next(reader)
            # A stray quote and another, rows later, make one cell of all that lies between.
            if end > start and separator == "\t" and "".join(cells).count("\t") >= width - 1 > 0:
                raise csv.Error
        except StopIteration:
            return
        except csv.Error:
            if end > start:
                raise source.error(start, "a quote opens in this row and is not closed") from None
            # Many programs write TSV with no quoting, so a quote there may be part of the text.
            if separator == "\t":
                cells = _unquoted_cells(last_line)
            else:
                cells = Unreadable(last_line.rstrip(), "a quote in the row is out of place")
        yield start, cells


def write_delimited(
    rows: Iterable[Sequence[object]], out: TextIO, separator: str, keep_constants: bool = False
) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: str) -> str:
        return cell if keep_constants and CONSTANT.fullmatch(cell) else f"'{cell}"

    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(
        [
            inert(cell) if type(cell) is str and cell.startswith(FORMULA_STARTS) else cell
            for cell in row
        ]
        for row in rows
    )
