"""Gives a table back as it came, a row for each record, with a column of suggested headings."""

import codecs
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from metaindex.errors import InputError
from metaindex.formats.io.delimited import write_delimited
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.io.tables import Header, Row
from metaindex.formats.io.xlsx import write_xlsx
from metaindex.formats.results.suggestions import Suggestion

# No reader takes a column of this name for indexing.
COLUMN = "Suggested MeSH"
WIDTH = 20

# A record's table, its row, and the new cell.
Addition = tuple[Header, Row, str]


def write_with_column(
    suggestions: Iterable[Suggestion], format: str, out: BinaryIO, source: Path
) -> None:
    """`source` is the file that the records came from."""
    additions = (_addition(suggestion, source) for suggestion in suggestions)
    if (first := next(additions, None)) is None:
        raise InputError(f"{source}: the table has no rows to add a column to")
    header, every = first[0], chain([first], additions)
    if format == "xlsx" and header.sheet:
        _edit_workbook(source, every, out)
    elif format == "xlsx":
        write_xlsx(_rows(header, every, source), out, [WIDTH] * (len(header.names) + 1))
    else:
        separator = "\t" if format == "tsv" else header.separator.strip("\t") or ","
        # Excel needs the byte-order mark that it wrote, to read accents.
        with open_bytes(source, str(source)) as stream:
            encoding = "utf-8-sig" if stream.read(3) == codecs.BOM_UTF8 else "utf-8"
        text = cast(TextIO, codecs.getwriter(encoding)(out))
        write_delimited(_rows(header, every, source), text, separator, keep_constants=True)


def _addition(suggestion: Suggestion, source: Path) -> Addition:
    original = suggestion.citation.original
    row = original.row if original else None
    if row and row.header and row.header.is_table:
        flag = [f"[{suggestion.flag}]"] if suggestion.flag else []
        return row.header, row, "; ".join(flag + [each.medline for each in suggestion.headings])
    raise InputError(f"{source}: --add-column needs a CSV, TSV or xlsx file")


def _rows(
    header: Header, additions: Iterable[Addition], source: Path
) -> Iterator[Sequence[object]]:
    """Starts with the header. The column of an earlier run is filled anew."""
    names = list(header.names)
    at = names.index(COLUMN) if COLUMN in names else len(names)
    yield [*names[:at], COLUMN, *names[at + 1 :]]
    for own, row, cell in additions:
        if list(own.names) != names:
            raise InputError(f"{source}: its sheets have different columns; write it as xlsx")
        cells = [*row.cells, *[""] * (len(names) - len(row.cells))]
        # Cells past the header stay, to the right of the new one.
        while len(cells) > len(names) and cells[-1] in ("", None):
            cells.pop()
        yield [*cells[:at], cell, *cells[at + (at < len(names)) :]]


def _edit_workbook(source: Path, additions: Iterable[Addition], out: BinaryIO) -> None:
    """The workbook is loaded whole, so that its formats, formulas and other sheets stay."""
    import openpyxl

    with open_bytes(source, str(source)) as stream, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(stream.read()), rich_text=True)
    columns: dict[str, int] = {}
    for header, row, text in additions:
        sheet = book[header.sheet]
        if header.sheet not in columns:
            is_there = COLUMN in header.names
            last = list(header.names).index(COLUMN) if is_there else sheet.max_column
            columns[header.sheet] = last + 1
            sheet.cell(header.line, last + 1, COLUMN)
        sheet.cell(row.line, columns[header.sheet], text).data_type = "s"
    book.save(out)
