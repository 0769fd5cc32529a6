"""Finds the stored rows of some PMIDs, opening only the files whose range may hold one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metaindex.pipeline.spark.parquet import Outbox, read, with_address
from metaindex.pipeline.spark.tasks import Locator, grouped, run_tasks
from metaindex.workspace.tables import DataFile, Table

KEYS_AT_ONCE = 1_000_000
# The least and the greatest PMID, in UTF-8, which never has the byte FF.
Bounds = tuple[bytes, bytes]
ANY = (b"", b"\xff")


class Wanted(NamedTuple):
    files: Sequence[DataFile]
    # Besides `pmid`, and the address of each row.
    columns: Sequence[str] = ()


class _Keys(NamedTuple):
    pmids: pa.Array
    # The same, in the same order, as bytes for NumPy to search.
    ordered: np.ndarray


class _Search(NamedTuple):
    table: str
    files: list[DataFile]
    columns: Sequence[str]
    keys: list[DataFile] | None


def find_rows(
    wanted: Mapping[Table, Wanted], keys: Sequence[DataFile] | None, scratch: str
) -> dict[Table, list[DataFile]]:
    """Scratch files of each table's rows whose `pmid` is in a file of `keys`; with None, of all."""
    stored = [file for own in wanted.values() for file in own.files]
    meeting = _meetings(stored, keys or [], scratch)
    searches = []
    for table, (files, columns) in wanted.items():
        for group in grouped(file for file in files if keys is None or file.uri in meeting):
            near = keys and [keys[n] for n in {n for file in group for n in meeting[file.uri]}]
            searches.append(_Search(table.name, group, columns, near))  # type: ignore[arg-type]
    done = run_tasks(searches, lambda s: [*s.files, *(s.keys or ())], _search, scratch)
    return {table: done.files[table.name] for table in wanted}


def _meetings(
    stored: list[DataFile], keys: Sequence[DataFile], scratch: str
) -> dict[str, list[int]]:
    """For each stored file that has a key within its range, the key files that hold one."""
    ranges = [(f.low.encode(), f.high.encode()) if f.low and f.high else ANY for f in stored]
    done = run_tasks(grouped(keys) if stored else [], list, partial(_in_range, ranges), scratch)
    numbers, meeting = {file.name: n for n, file in enumerate(keys)}, defaultdict(list)
    for result in done.results:
        for name, places in result.items():
            for place in places.tolist():
                meeting[stored[place].uri].append(numbers[name])
    return meeting


def _in_range(
    ranges: list[Bounds], files: list[DataFile], locate: Locator, _: Outbox
) -> dict[str, np.ndarray]:
    met = {}
    for file in files:
        (keys,) = _key_batches([file], locate)
        met[file.name] = np.flatnonzero(np.less(*_spans(keys.ordered, ranges)))
    return met


def _search(search: _Search, locate: Locator, outbox: Outbox) -> None:
    # A PMID may be in several batches of keys, and its rows must be given once.
    given: dict[str, np.ndarray] = {}
    for keys in [None] if search.keys is None else _key_batches(search.keys, locate):
        for file in search.files:
            with pq.ParquetFile(locate(file.uri), pre_buffer=False) as stored:
                is_given = given.setdefault(file.uri, np.zeros(stored.metadata.num_rows, bool))
                for rows, places in _rows_with(keys, stored, ["pmid", *search.columns]):
                    is_new, is_given[places] = ~is_given[places], True
                    found = with_address(rows.filter(is_new), file, places[is_new])
                    # Some of Spark's files declare that a column has no nulls.
                    outbox.add(search.table, pa.table(found.columns, found.column_names))


def _rows_with(
    keys: _Keys | None, stored: pq.ParquetFile, columns: list[str]
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Rows and their places, from only those row groups whose range holds a key."""
    groups = [stored.metadata.row_group(number) for number in range(stored.num_row_groups)]
    sizes, near = [group.num_rows for group in groups], None
    is_read = np.ones(len(groups), bool)
    if keys is not None and groups:
        starts, stops = _spans(keys.ordered, [_bounds(g.column(0).statistics) for g in groups])
        is_read, near = starts < stops, keys.pmids[starts.min() : stops.max()]
    if not is_read.any():
        return
    places = np.flatnonzero(np.repeat(is_read, sizes))
    numbers = np.flatnonzero(is_read).tolist()
    for batch in stored.iter_batches(KEYS_AT_ONCE, numbers, columns, use_threads=False):
        found = np.arange(len(batch))
        if near is not None:
            found = pc.indices_nonzero(pc.is_in(batch["pmid"], near)).to_numpy()
        yield pa.table(batch.take(found)), places[found]
        places = places[len(batch) :]


def _bounds(statistics: pq.Statistics | None) -> Bounds:
    # A writer leaves out a bound that is very long.
    if statistics is None or not statistics.has_min_max:
        return ANY
    return statistics.min_raw, statistics.max_raw or ANY[1]


def _spans(ordered: np.ndarray, ranges: list[Bounds]) -> tuple[np.ndarray, np.ndarray]:
    """Where the keys within each range start and stop."""
    lows, highs = (np.array(own, object) for own in zip(*ranges, strict=True))
    return np.searchsorted(ordered, lows), np.searchsorted(ordered, highs, "right")


def _key_batches(files: list[DataFile], locate: Locator) -> Iterator[_Keys]:
    chunks: list[pa.Array] = []
    for file in files:
        chunks += read(locate(file.uri), ["pmid"])["pmid"].chunks
        if sum(map(len, chunks)) >= KEYS_AT_ONCE or file is files[-1]:
            pmids, chunks = pa.concat_arrays(chunks).sort(), []
            yield _Keys(pmids, pmids.cast(pa.binary()).to_numpy(zero_copy_only=False))
