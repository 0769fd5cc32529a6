"""Finds the stored rows of some PMIDs, opening only the files whose range may hold one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metaindex.pipeline.parquet import Outbox, read, with_address
from metaindex.pipeline.tables import DataFile, Table
from metaindex.pipeline.tasks import Locator, grouped, run_tasks

KEYS_AT_ONCE = 1_000_000


class Wanted(NamedTuple):
    files: Sequence[DataFile]
    # Besides `pmid`, and the address of each row.
    columns: Sequence[str] = ()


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
    ranges = [(file.low, file.high) for file in stored]
    done = run_tasks(grouped(keys) if stored else [], list, partial(_in_range, ranges), scratch)
    numbers, meeting = {file.name: n for n, file in enumerate(keys)}, defaultdict(list)
    for result in done.results:
        for name, places in result.items():
            for place in places.tolist():
                meeting[stored[place].uri].append(numbers[name])
    return meeting


def _in_range(
    ranges: list[tuple[str | None, str | None]], keys: list[DataFile], locate: Locator, _: Outbox
) -> dict[str, np.ndarray]:
    unknown = np.array([None in bounds for bounds in ranges])
    lows, highs = (np.array([b or "" for b in own], object) for own in zip(*ranges, strict=True))
    met = {}
    for file in keys:
        pmids = read(locate(file.uri), ["pmid"])["pmid"].sort().to_numpy()
        holds = np.searchsorted(pmids, lows) < np.searchsorted(pmids, highs, "right")
        met[file.name] = np.flatnonzero(holds | unknown)
    return met


def _search(search: _Search, locate: Locator, outbox: Outbox) -> None:
    columns, footers = [], {}
    for file in search.files:
        # As a dictionary, a PMID that many rows have is looked up once.
        with pq.ParquetFile(locate(file.uri), read_dictionary=["pmid"], pre_buffer=False) as stored:
            footers[file.uri] = stored.metadata
            columns.append(stored.read(["pmid"], use_threads=False)["pmid"].combine_chunks())
    held = pa.chunked_array([column.dictionary for column in columns])
    is_wanted = np.full(len(held), search.keys is None)
    for keys in _key_batches(search.keys or [], locate):
        is_wanted |= pc.is_in(held, keys).to_numpy()
    parts = np.split(is_wanted, np.cumsum([len(column.dictionary) for column in columns]))
    for file, column, own in zip(search.files, columns, parts, strict=False):
        if own.any():
            places = np.flatnonzero(own[column.indices.to_numpy()])
            rows = pa.table({"pmid": column.take(places).dictionary_decode()})
            if search.columns:
                path, footer = locate(file.uri), footers[file.uri]
                with pq.ParquetFile(path, metadata=footer, pre_buffer=False) as stored:
                    others = stored.read(search.columns, use_threads=False).take(places)
                rows = pa.table([*rows.columns, *others.columns], ["pmid", *search.columns])
            outbox.add(search.table, with_address(rows, file, places))


def _key_batches(files: list[DataFile], locate: Locator) -> Iterator[pa.Array]:
    chunks: list[pa.Array] = []
    for file in files:
        chunks += read(locate(file.uri), ["pmid"])["pmid"].chunks
        if sum(map(len, chunks)) >= KEYS_AT_ONCE or file is files[-1]:
            yield pa.concat_arrays(chunks)
            chunks = []
