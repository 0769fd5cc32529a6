"""Reads and writes CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

from metaindex.formats.io.source import MAX_RECORD_CHARACTERS, TOO_LONG, Source
from metaindex.formats.io.tables import (
    HEADER_SEARCH_ROWS,
    Layout,
    Row,
    header_candidates,
    table_rows,
)

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

# The limit is the process's own, and by default shorter than some author lists.
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))


def read_delimited(source: Source, layout: Layout) -> Iterator[Row]:
    lines = source.lines()
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    candidates = header_candidates([line for _, line in top])
    found = max(candidates, key=lambda candidate: layout.fit(candidate[2]), default=None)
    if not found or not layout.fit(found[2]):
        raise layout.no_header(source.name, [line.strip() for _, line in top if line.strip()][:1])
    index, separator, header = found
    rows = _split(source, chain(top[index + 1 :], lines), separator)
    yield from table_rows(rows, header, layout, f"{source.name}, line {index + 1}")


def _split(
    source: Source, lines: Iterable[tuple[int, str]], separator: str
) -> Iterator[tuple[int, Sequence[str] | str]]:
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
        cells: Sequence[str] | str
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if end > start:
                raise source.error(start, "a quote opens in this row and is not closed") from None
            # Many programs write TSV with no quoting, so a quote there may be part of the text.
            is_tsv = separator == "\t"
            cells = last_line.split("\t") if is_tsv else "a quote in the row is out of place"
        yield start, cells


def write_delimited(rows: Iterable[Sequence[object]], out: TextIO, separator: str) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(
        [
            f"'{cell}" if type(cell) is str and cell.startswith(FORMULA_STARTS) else cell
            for cell in row
        ]
        for row in rows
    )
