"""Reads citations from a pandas DataFrame, by the same column names as from a file."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from metaindex.errors import InputError
from metaindex.formats.citations.columns import CitationLayout
from metaindex.formats.citations.fields import from_rows
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.citations.record import Citation, with_text, within_limit
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.tables import Row

if TYPE_CHECKING:
    import pandas as pd


def read_data_frame(frame: "pd.DataFrame", columns: Mapping[str, str]) -> Iterator[Citation]:
    """A citation for each row, however empty."""
    options, names = ReadOptions(columns=dict(columns)), list(map(str, frame.columns))
    for column in columns.values():
        if column not in names:
            raise InputError(f"there is no column {column!r}; there are: {', '.join(names)}")
    layout = CitationLayout(columns)
    if not layout.fit(names):
        raise InputError(
            f"none of the columns ({', '.join(names)}) is title or abstract;"
            " name one, as in index_table(frame, columns={'abstract': 'body'})"
        )
    positions = layout.positions(names)
    used = frame.iloc[:, list(positions.values())].astype(object)
    cells = used.where(used.notna(), None).itertuples(index=False, name=None)
    rows = (Row(at, dict(zip(positions, row, strict=True))) for at, row in enumerate(cells, 1))
    citations = from_rows(rows, options, FileSummary("row", "DataFrame"))
    return map(within_limit, map(with_text, citations))
