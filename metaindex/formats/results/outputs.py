"""Writes suggestions in any supported output format."""

import codecs
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from metaindex.errors import InputError
from metaindex.formats.io.atomic import write_atomically
from metaindex.formats.results.heading_rows import columns, heading_rows
from metaindex.formats.results.suggestions import Suggestion

FORMATS = (
    "table",
    "jsonl",
    "csv",
    "tsv",
    "xlsx",
    "ris",
    "bioasq",
    "mti",
    "pubmed",
    "nbib",
    "marcxml",
)
TABLES = ("csv", "tsv", "xlsx")
BY_ENDING = {f".{name}": name for name in FORMATS} | {
    ".json": "bioasq",
    ".ndjson": "jsonl",
    ".txt": "table",
    ".xml": "pubmed",
}


def format_of(path: str | Path) -> str | None:
    """The format that a file's ending stands for, if any."""
    return BY_ENDING.get(Path(path).suffix.lower())


def table_format(path: Path) -> str:
    if (format := format_of(path)) not in TABLES:
        raise InputError(f"{path}: its name must end in one of .{', .'.join(TABLES)}")
    return str(format)


def write_table(
    rows: Iterable[Sequence[object]], format: str, out: BinaryIO, widths: Sequence[int]
) -> None:
    """In one of TABLES. The first row is the header, and `widths` are for a workbook."""
    if format == "xlsx":
        from metaindex.formats.io.xlsx import write_xlsx

        write_xlsx(rows, out, widths)
    else:
        from metaindex.formats.io.delimited import write_delimited

        text = cast(TextIO, codecs.getwriter("utf-8")(out))
        write_delimited(rows, text, "," if format == "csv" else "\t")


def choose_format(named: str | None, path: str | Path | None) -> str:
    known = ", ".join(FORMATS)
    if named and named.lower() not in FORMATS:
        raise InputError(f"{named!r} is not an output format; choose from {known}")
    chosen = named or ("table" if path in (None, "-") else format_of(path or ""))
    if not chosen:
        raise InputError(f"{path}: its ending names no format; give --format, one of {known}")
    return chosen.lower()


def write_suggestions(
    suggestions: Iterable[Suggestion],
    format: str,
    path: str | Path | None = None,
    *,
    details: bool = False,
    table: Path | None = None,
) -> None:
    """Writes to a file, which appears only when complete, or else to standard output.

    `details` gives tables the columns for explanations, reviews and why-not answers. `table` is
    the file that the records came from, to give that back with one more column.
    """

    def write(out: BinaryIO) -> None:
        write_stream(suggestions, format, out, details=details, table=table)

    if path is not None and str(path) != "-":
        with write_atomically(Path(path)) as out:
            write(out)
    elif format == "xlsx" and sys.stdout.isatty():
        raise InputError("a workbook cannot be shown in a terminal; name an output file")
    else:
        sys.stdout.flush()
        write(sys.stdout.buffer)
        sys.stdout.buffer.flush()


def write_stream(
    suggestions: Iterable[Suggestion],
    format: str,
    out: BinaryIO,
    *,
    details: bool = False,
    table: Path | None = None,
) -> None:
    text = cast(TextIO, codecs.getwriter("utf-8")(out))
    match choose_format(format, None):
        case _ if table:
            from metaindex.formats.results.added_column import write_with_column

            write_with_column(suggestions, format, out, table)
        case "table":
            from metaindex.formats.results.listing import write_listing

            write_listing(suggestions, text)
        case "jsonl":
            from metaindex.formats.citations.jsonl import write_jsonl

            write_jsonl(suggestions, out)
        case "csv" | "tsv" | "xlsx" as chosen:
            write_table(
                heading_rows(suggestions, details), chosen, out, [*columns(details).values()]
            )
        case "ris":
            from metaindex.formats.results.ris import write_ris

            write_ris(suggestions, text)
        case "bioasq":
            from metaindex.formats.citations.bioasq import write_submission

            write_submission(suggestions, text)
        case "mti":
            from metaindex.formats.results.mti import write_mti

            write_mti(suggestions, text)
        case "pubmed":
            from metaindex.formats.results.pubmed_xml import write_pubmed_xml

            write_pubmed_xml(suggestions, out)
        case "nbib":
            from metaindex.formats.results.nbib import write_nbib

            write_nbib(suggestions, text)
        case "marcxml":
            from metaindex.formats.results.marcxml import write_marcxml

            write_marcxml(suggestions, out)
