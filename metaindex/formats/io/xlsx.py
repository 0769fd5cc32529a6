"""Reads and writes Excel workbooks."""

import datetime
import re
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any

from metaindex.errors import InputError
from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import HEADER_SEARCH_ROWS, Header, Layout, Row, table_rows

# openpyxl holds a workbook's text in memory.
MAX_BYTES = 1_000_000_000
# Sheets of real text shrink about 5 times. Small parts may shrink by any factor.
MAX_EXPANSION, SMALL_BYTES = 100, 20_000_000
ROWS_PER_SHEET = 1_048_576
ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")
# What openpyxl lets through from a damaged file. Both XML parsers raise a SyntaxError.
DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError)

Cells = tuple[int, Sequence[object]]


def read_xlsx(source: Source, layout: Layout) -> Iterator[Row]:
    """The rows of each visible sheet that has a header."""
    import openpyxl

    # A zip's directory is at its end, and standard input cannot seek.
    with tempfile.TemporaryFile() as copy:
        while copy.tell() <= MAX_BYTES and (block := source.stream.read(1 << 20)):
            copy.write(block)
        try:
            _check_size(copy, source.name)
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(
                    copy, read_only=True, data_only=True, keep_links=False
                )
            with closing(book):
                sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
                yield from _read_sheets(sheets, layout, source.name)
        except (*DAMAGE, EOFError, RuntimeError) as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise InputError(f"{source.name}: not a readable xlsx workbook ({cause})") from None


def _check_size(file: IO[bytes], name: str) -> None:
    packed = unpacked = file.tell()
    if packed <= MAX_BYTES:
        # zipfile never returns more of a part than the size that is declared here.
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
    if unpacked > min(MAX_BYTES, max(SMALL_BYTES, packed * MAX_EXPANSION)):
        raise InputError(
            f"{name}: the workbook unpacks to {unpacked:,} bytes, past the limit of "
            f"{MAX_BYTES // 10**9} GB or {MAX_EXPANSION} times its size; save it as CSV"
        )


def _read_sheets(sheets: Sequence[Any], layout: Layout, name: str) -> Iterator[Row]:
    bodies = [_cells(sheet, name) for sheet in sheets]
    tops = [list(islice(body, HEADER_SEARCH_ROWS)) for body in bodies]
    headers = [max(top, key=lambda row: layout.fit(row[1]), default=(0, ())) for top in tops]
    best = max((layout.fit(header) for _, header in headers), default=0)
    if not best:
        raise layout.no_header(name, next((row for _, row in chain(*tops) if any(row)), ()))
    for sheet, body, top, (line, names) in zip(sheets, bodies, tops, headers, strict=True):
        # A sheet of notes may have one cell that reads "Title".
        if layout.fit(names) >= min(best, 2):
            header = Header(names, layout.positions(names), sheet=sheet.title, line=line)
            rows = (row for row in chain(top[line:], body) if any(row[1][: len(names)]))
            yield from table_rows(rows, header, f"{name}, sheet {sheet.title}, row {line}")


def _cells(sheet: Any, name: str) -> Iterator[Cells]:
    # Some programs declare a smaller range than they fill.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > ROWS_PER_SHEET:
            raise InputError(f"{name}, sheet {sheet.title}: more than {ROWS_PER_SHEET:,} rows")
        yield number, [_value(cell) for cell in row]


def _value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return None if cell.data_type == "e" else ESCAPED_CONTROL.sub(" ", value)
    if isinstance(value, datetime.datetime):
        return value.date().isoformat()
    if isinstance(value, int | float) and value % 1 == 0 and set(cell.number_format) == {"0"}:
        # Such a format is how a number keeps its leading zeros.
        return str(int(value)).zfill(len(cell.number_format))
    return value


def write_xlsx(rows: Iterable[Sequence[object]], out: IO[bytes], widths: Sequence[int]) -> None:
    """The first row is the header. Rows that a sheet has no room for go on to another."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(out, options) as book:
                _fill(book, iter(rows), widths)
        except xlsxwriter.exceptions.FileCreateError as error:
            # It wraps the OSError, such as a full disk, that callers know how to report.
            raise error.args[0] from None


def _fill(book: Any, rows: Iterator[Sequence[object]], widths: Sequence[int]) -> None:
    header = next(rows)
    bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})

    def new_sheet() -> Any:
        sheet = book.add_worksheet()
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        sheet.write_row(0, 0, header, bold)
        sheet.freeze_panes(1, 0)
        return sheet

    sheet, number = new_sheet(), 0
    for row in rows:
        number += 1
        if number == ROWS_PER_SHEET:
            sheet, number = new_sheet(), 1
        for column, cell in enumerate(row):
            if isinstance(cell, float | int):
                sheet.write_number(number, column, cell)
            elif cell:
                sheet.write_string(number, column, _inert(str(cell)), text)


def _inert(text: str) -> str:
    # XlsxWriter takes text of this shape for rich-text XML, and copies it in unescaped.
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
