"""Reads and writes the Parquet files of tables and of scratch work, with Arrow alone."""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metaindex.formats.citations.record import BATCH_SIZE
from metaindex.workspace.tables import TEXT, DataFile

# The rows of this many files are put in PMID order together, if they fit in this many bytes.
FILES_A_RUN, MOST_RUN_BYTES = 10, 256 << 20
# Removing a row costs the encoding of its row group, and a copy of the rest of its file.
GROUPS_A_FILE = 32
SAMPLE_STEP = 2_000
# Where a row is stored: the name of its file, and its place there.
ADDRESS = pa.schema([("source", pa.string()), ("row", pa.int32())])
KEYS_A_FILE = 50_000
OWN_NAME = re.compile(r"rows-[0-9a-f]{32}\.parquet")


class Outbox:
    """The files that one task writes, each of a `kind` that the task's caller knows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[tuple[Hashable, DataFile]] = []
        self._waiting: defaultdict[tuple[Hashable, int], list[pa.Table]] = defaultdict(list)
        self._waiting_bytes = Counter[Hashable]()

    def write(self, kind: Hashable, rows: pa.Table, rows_a_file: int = KEYS_A_FILE) -> DataFile:
        with writer(rows.schema, path := self.new_path()) as target:
            target.write_table(rows, rows_a_file // GROUPS_A_FILE)
        file = DataFile(f"file://{path}", path.name, path.stat().st_size, len(rows))
        self.files.append((kind, file := described(file, rows)))
        return file

    def new_path(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"rows-{uuid.uuid4().hex}.parquet"

    def add(self, kind: Hashable, rows: pa.Table, rows_a_file: int = KEYS_A_FILE) -> None:
        """Gathers rows into files of about that size, each with a narrow range of PMIDs."""
        if len(rows):
            (waiting := self._waiting[kind, rows_a_file]).append(rows)
            self._waiting_bytes[kind] += rows.nbytes
            is_large = self._waiting_bytes[kind] >= MOST_RUN_BYTES
            if is_large or sum(map(len, waiting)) >= FILES_A_RUN * rows_a_file:
                self.flush(kind)

    def flush(self, kind: Hashable = None) -> None:
        """Writes what has been gathered of one kind, or of all."""
        for key in [key for key in self._waiting if kind in (None, key[0])]:
            rows = pa.concat_tables(self._waiting.pop(key))
            del self._waiting_bytes[key[0]]
            for piece in pieces(rows.sort_by("pmid"), key[1]):
                self.write(key[0], piece, key[1])


def writer(schema: pa.Schema, target: Path | pa.NativeFile) -> pq.ParquetWriter:
    # In a few hundred citations too little repeats for dictionaries to repay their time.
    repeating = [f.name for f in schema if f.type == TEXT and "abstract" not in schema.names]
    return pq.ParquetWriter(
        target,
        schema,
        compression="zstd",
        use_dictionary=repeating,
        write_statistics=["pmid"],
        write_page_index=False,
        store_schema=False,
    )


def pieces(rows: pa.Table, most: int) -> Iterator[pa.Table]:
    count = -(-len(rows) // most)
    for number in range(count):
        yield rows[len(rows) * number // count : len(rows) * (number + 1) // count]


def read(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def batches_between(
    path: Path, columns: Sequence[str], start: float, stop: float
) -> Iterator[pa.Table]:
    """The rows from one fraction of a file to another."""
    with pq.ParquetFile(path) as file:
        first, last = (round(file.metadata.num_rows * share) for share in (start, stop))
        for batch in file.iter_batches(BATCH_SIZE, columns=columns, use_threads=False):
            if len(wanted := batch[max(first, 0) : last]):
                yield pa.table(wanted)
            first, last = first - len(batch), last - len(batch)
            if last <= 0:
                return


def with_address(rows: pa.Table, file: DataFile, places: np.ndarray) -> pa.Table:
    rows = rows.append_column("source", pa.repeat(file.name, len(rows)))
    return rows.append_column("row", pa.array(places, pa.int32()))


def described(file: DataFile, rows: pa.Table) -> DataFile:
    if "pmid" in rows.schema.names:
        bounds = pc.min_max(rows["pmid"]).as_py()
        file = file._replace(low=bounds["min"], high=bounds["max"])
    if "source" in rows.schema.names:
        counts = pc.value_counts(rows["source"].drop_null()).to_pylist()
        places = np.arange(min(len(rows), SAMPLE_STEP) // 2, len(rows), SAMPLE_STEP)
        sample = rows["pmid"].take(places).to_pylist()
        file = file._replace(sources={c["values"]: c["counts"] for c in counts}, sample=sample)
    return file
