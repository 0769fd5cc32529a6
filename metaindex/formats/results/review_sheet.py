"""Reads the spreadsheet in which a reviewer has accepted, rejected and added headings."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from metaindex.formats.citations.detect import ZIP_MAGIC
from metaindex.formats.io.delimited import read_delimited
from metaindex.formats.io.source import DEFAULT_ENCODING, Source
from metaindex.formats.io.tables import Layout, Row
from metaindex.formats.io.values import BadValueError, as_pmid, as_text, one_line
from metaindex.formats.io.xlsx import read_xlsx

# Each column's width in a workbook.
COLUMNS = {
    "id": 14, "title": 50, "heading": 50, "decision": 10, "score": 8, "kind": 16, "ui": 12,
    "revision": 8, "flag": 20, "abstract": 100,
}  # fmt: skip
LAYOUT = Layout(
    {name: name for name in ("id", "heading", "decision", "ui", "revision")},
    needs=[["id"], ["heading"], ["decision"]],
)
YES = ("yes", "y", "accept", "accepted", "keep", "add", "true", "1")
NO = ("no", "n", "reject", "rejected", "drop", "false", "0")


class SheetRow(NamedTuple):
    line: int
    id: str
    # In MEDLINE's form, as the reviewer left it.
    heading: str
    # None where the reviewer has not said.
    is_accepted: bool | None
    # Of what the row proposed, and the review's revision then. A row that was added has neither.
    ui: str
    revision: int | None


def read_sheet(
    stream: io.BufferedReader, name: str, encoding: str = DEFAULT_ENCODING
) -> Iterator[SheetRow]:
    """A row with no id belongs to the citation above it. A bad row raises InputError."""
    source, id = Source(stream, name, encoding), ""
    is_workbook = stream.peek(4).startswith(ZIP_MAGIC)
    for row in (read_xlsx if is_workbook else read_delimited)(source, LAYOUT):
        try:
            parsed = _parse(row, id)
        except BadValueError as error:
            raise source.error(row.line, str(error)) from None
        id = parsed.id
        yield parsed


def _parse(row: Row, id_above: str) -> SheetRow:
    if row.problem:
        raise BadValueError(row.problem)
    id, heading, ui, revision = (
        one_line(as_text(row.values.get(role))) for role in ("id", "heading", "ui", "revision")
    )
    # Writing CSV puts an apostrophe before text that a spreadsheet would take for a formula.
    if not (id := as_pmid(id.removeprefix("'")) or id_above):
        raise BadValueError("the row has no id")
    # Not `as_text`, for which a dash or "None" is an empty cell.
    given = row.values.get("decision")
    decision = "" if given is None else str(given).strip().lower().removesuffix(".0").rstrip(".")
    if decision and decision not in YES + NO:
        raise BadValueError(f"the decision {decision[:40]!r} is unclear; write yes or no")
    if revision and not (number := as_pmid(revision)).isdecimal():
        raise BadValueError(f"the revision {revision[:40]!r} has been changed; it was a number")
    is_accepted = decision in YES if decision else None
    return SheetRow(
        row.line, id, heading, is_accepted, ui.upper(), int(number) if revision else None
    )
