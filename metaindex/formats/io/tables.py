"""Finds the columns that matter in a table, or the keys in a JSON object, by their names."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from metaindex.errors import InputError

HEADER_SEARCH_ROWS = 30
MAX_HEADER_CHARACTERS = 100_000
MAX_COLUMN_NAME = 200
SEPARATORS = ",\t;|"
# Screening tools repeat some columns for each reviewer. These change no heading; the first is read.
MAY_REPEAT = frozenset(
    {"notes", "links", "labelled_ids", "database", "source", "kind", "language", "keywords"}
    | {"authors", "volume", "issue", "pages", "first_page", "last_page"}
)


class Header(NamedTuple):
    """A table's column names, or a JSON object's keys."""

    names: Sequence[object]
    # Keyed by role.
    positions: Mapping[str, int]
    separator: str = ""
    sheet: str = ""
    line: int = 0

    @property
    def is_table(self) -> bool:
        return bool(self.separator or self.sheet)


class Row(NamedTuple):
    line: int
    # Keyed by role.
    values: Mapping[str, object]
    problem: str | None = None
    header: Header | None = None
    cells: Sequence[object] = ()


class Unreadable(NamedTuple):
    """A line that cannot be split into cells."""

    text: str
    cause: str


class Layout:
    """Each role's column names, best first, and the groups of roles that need one member each.

    `named` has the columns that the user gave for some roles.
    """

    advice = ""

    def __init__(
        self,
        names: Mapping[str, str],
        needs: Sequence[Sequence[str]],
        named: Mapping[str, str] | None = None,
    ) -> None:
        self.needs, self.named = needs, named or {}
        self._roles = {
            name: (role, rank)
            for role, listed in names.items()
            if role not in self.named
            for rank, name in enumerate(listed.split())
        } | {column_key(name): (role, 0) for role, name in self.named.items()}

    def positions(self, header: Sequence[object]) -> dict[str, int]:
        known = [
            (self._roles[key], position)
            for position, cell in enumerate(header)
            if (key := column_key(cell)) in self._roles
        ]
        return {role: position for (role, _), position in sorted(known, reverse=True)}

    def fit(self, header: Sequence[object]) -> int:
        """How many roles the row names, or 0 if it lacks one that is needed."""
        found = self.positions(header)
        is_whole = all(found.keys() & set(group) for group in self.needs)
        return len(found) if is_whole and found.keys() >= self.named.keys() else 0

    def is_quoted(self, header: Sequence[object]) -> bool:
        """Whether a quote may enclose a cell in the tab-separated text below this header."""
        return True

    def row(self, line: int, record: Mapping[str, object]) -> Row:
        header, cells = _header_of(self, tuple(record)), list(record.values())
        values = {role: cells[at] for role, at in header.positions.items()}
        return Row(line, values, None, header, cells)

    def no_header(self, name: str, first_row: Iterable[object]) -> InputError:
        groups = [group for group in self.needs if not self.named.keys() & set(group)]
        wanted = " and one named ".join([*map(" or ".join, groups), *self.named.values()])
        found = ", ".join(str(cell) for cell in first_row if cell)[:120]
        return InputError(
            f"{name}: no header in the first {HEADER_SEARCH_ROWS} rows has a column named "
            f"{wanted}; the first row holds: {found or 'nothing'}{self.advice}"
        )


@lru_cache(maxsize=64)
def _header_of(layout: Layout, keys: tuple[str, ...]) -> Header:
    return Header(keys, layout.positions(keys))


def column_key(cell: object) -> str:
    is_name = isinstance(cell, str) and len(cell) <= MAX_COLUMN_NAME
    return re.sub(r"[\W_]", "", str(cell)).lower() if is_name else ""


def _is_blank(cells: Sequence[object]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)


def header_candidates(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines, split at each separator: its index, the separator, its cells."""
    for index, line in enumerate(lines[:HEADER_SEARCH_ROWS]):
        for separator in SEPARATORS if len(line) <= MAX_HEADER_CHARACTERS else ():
            reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
            yield index, separator, next(reader, [])


def table_rows(
    rows: Iterable[tuple[int, Sequence[object] | Unreadable]], header: Header, place: str
) -> Iterator[Row]:
    """The rows below a header."""
    names, positions = header.names, header.positions
    keys = [column_key(cell) for cell in names]
    for role, position in positions.items():
        if role not in MAY_REPEAT and keys.count(keys[position]) > 1:
            raise InputError(f"{place}: two columns are named {names[position]!r}; rename one")
    for line, cells in rows:
        if isinstance(cells, Unreadable):
            yield Row(line, {}, cells.cause, header, [cells.text])
        elif not _is_blank(cells) and cells != names:
            width, problem = len(cells), None
            values = {role: cells[at] if at < width else None for role, at in positions.items()}
            # Unlike in CSV, a remark to the right of a sheet's table shifts no column.
            if header.separator and not _is_blank(cells[len(names) :]):
                counts = f"the row has {width} cells and the header {len(names)}"
                problem = f"{counts}; put quotes around text that holds a separator"
            yield Row(line, values, problem, header, cells)
