"""Finds the columns that matter in a table, or the keys in a JSON object, by their names."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from metaindex.errors import InputError

HEADER_SEARCH_ROWS = 30
MAX_HEADER_CHARACTERS = 100_000
MAX_COLUMN_NAME = 60
SEPARATORS = ",\t;|"


class Row(NamedTuple):
    line: int
    # Keyed by role.
    values: Mapping[str, object]
    problem: str | None = None


class Layout:
    """Each role's column names, best first, and the groups of roles that need one member each."""

    def __init__(self, names: Mapping[str, str], needs: Sequence[Sequence[str]]) -> None:
        self.needs = needs
        self._roles = {
            name: (role, rank)
            for role, listed in names.items()
            for rank, name in enumerate(listed.split())
        }

    def positions(self, header: Sequence[object]) -> dict[str, int]:
        known = [
            (*self._roles[key], position)
            for position, cell in enumerate(header)
            if (key := _key(cell)) in self._roles
        ]
        return {role: position for role, _, position in sorted(known, reverse=True)}

    def fit(self, header: Sequence[object]) -> int:
        """How many roles the row names, or 0 if it lacks one that is needed."""
        found = self.positions(header)
        return len(found) if all(found.keys() & set(group) for group in self.needs) else 0

    def pick(self, record: Mapping[str, object]) -> dict[str, object]:
        values = list(record.values())
        return {role: values[at] for role, at in _key_positions(self, tuple(record)).items()}

    def no_header(self, name: str, first_row: Iterable[object]) -> InputError:
        wanted = " and one named ".join(" or ".join(group) for group in self.needs)
        found = ", ".join(str(cell) for cell in first_row if cell)[:120]
        return InputError(
            f"{name}: no header in the first {HEADER_SEARCH_ROWS} rows has a column named "
            f"{wanted}; the first row holds: {found or 'nothing'}"
        )


@lru_cache(maxsize=64)
def _key_positions(layout: Layout, keys: tuple[str, ...]) -> dict[str, int]:
    return layout.positions(keys)


def _key(cell: object) -> str:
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
    rows: Iterable[tuple[int, Sequence[object] | str]],
    header: Sequence[object],
    layout: Layout,
    place: str,
) -> Iterator[Row]:
    """The rows below a header. In `rows`, text in place of cells says why they are unreadable."""
    positions = layout.positions(header)
    keys = [_key(cell) for cell in header]
    for position in positions.values():
        if keys.count(keys[position]) > 1:
            raise InputError(f"{place}: two columns are named {header[position]!r}; rename one")
    for line, cells in rows:
        if isinstance(cells, str):
            yield Row(line, {}, cells)
        elif not _is_blank(cells) and cells != header:
            width = len(cells)
            values = {role: cells[at] if at < width else None for role, at in positions.items()}
            if width > len(header) and not _is_blank(cells[len(header) :]):
                counts = f"the row has {width} cells and the header {len(header)}"
                yield Row(line, values, f"{counts}; put quotes around text that holds a separator")
            else:
                yield Row(line, values)
