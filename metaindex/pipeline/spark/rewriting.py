"""Changes some rows of a table by replacing only the files that hold them.

The rows are named by marks: scratch files that give each row's address and, for a table with a
change feed, its `change` as Delta spells it. A marked row of the table leaves it, and a marked
row of any other file enters it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metaindex.pipeline.spark.commits import Edit
from metaindex.pipeline.spark.parquet import FILES_A_RUN, OWN_NAME, Outbox, described, read, writer
from metaindex.pipeline.spark.tasks import Locator, grouped, run_tasks
from metaindex.workspace.tables import DataFile, Table

ROWS, KEPT, FEED = "rows", "kept", "feed"


class Rewritten(NamedTuple):
    """The arguments of `Edit.commit`."""

    added: list[DataFile]
    removed: list[DataFile]
    feed: list[DataFile]


class _Sifting(NamedTuple):
    files: list[DataFile]
    marks: list[DataFile]
    # The names of the files that belong to the table.
    own: set[str]


def rewrite(
    edit: Edit,
    marks: Sequence[DataFile],
    scratch: str,
    staged: Sequence[DataFile] = (),
    others: Sequence[DataFile] = (),
) -> Rewritten:
    """Rows may enter from `others` files, or from `staged` ones, which may be taken whole."""
    counts, naming = Counter[str](), defaultdict(list)
    for number, file in enumerate(marks):
        counts.update(file.sources)
        for source in file.sources or ():
            naming[source].append(number)
    removed = [file for file in edit.files if file.name in counts]
    own, size = {file.name for file in removed}, edit.table.rows_a_file
    # Delta reads the feed of a commit that only adds files from those files.
    feeds = bool(removed) and "delta.enableChangeDataFeed" in edit.table.properties
    whole = {f.name: f for f in staged if not feeds and size / 2 <= f.rows == counts[f.name]}
    opened = [f for f in (*staged, *others) if f.name in counts and f.name not in whole]
    tasks = []
    for files in grouped([*removed, *opened]):
        numbers = {number for file in files for number in naming[file.name]}
        tasks.append(_Sifting(files, [marks[n] for n in numbers], own & {f.name for f in files}))
    work = partial(_sift, edit.table, feeds)
    done = run_tasks(tasks, lambda t: [*t.files, *t.marks], work, scratch)
    added = [*whole.values(), *done.files[KEPT], *done.files[ROWS]]
    return Rewritten(added, removed, done.files[FEED])


def _sift(table: Table, feeds: bool, task: _Sifting, locate: Locator, outbox: Outbox) -> None:
    names, fields = pa.array([f.name for f in task.files]), ["source", "row", *["change"] * feeds]
    read_marks = (read(locate(file.uri), fields) for file in task.marks)
    marks = pa.concat_tables(m.filter(pc.is_in(m["source"], names)) for m in read_marks)
    marks = marks.sort_by("row").combine_chunks()
    owners = pc.index_in(marks["source"], names).to_numpy()
    for number, file in enumerate(task.files):
        own = marks.take(np.flatnonzero(owners == number))
        path, places = locate(file.uri), own["row"].to_numpy()
        if file.name in task.own:
            marked = _remove(table, file, path, places, outbox)
        else:
            marked = (rows.filter(is_marked) for rows, is_marked in _runs(table, path, places))
        for rows in marked:
            if file.name not in task.own:
                outbox.add(ROWS, rows, table.rows_a_file)
            if feeds:
                changes = rows.append_column("_change_type", own["change"][: len(rows)])
                outbox.add(FEED, changes, table.rows_a_file)
                own = own[len(rows) :]


def _runs(table: Table, path: Path, places: np.ndarray) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """A file of any size, a part at a time, and which rows of each part are marked."""
    with pq.ParquetFile(path, pre_buffer=False) as stored:
        is_marked = np.zeros(stored.metadata.num_rows, bool)
        is_marked[places] = True
        size = FILES_A_RUN * table.rows_a_file
        # The columns are named, since files that MERGE wrote have one more.
        for batch in stored.iter_batches(size, columns=table.names, use_threads=False):
            yield pa.table(batch).cast(table.arrow_schema), is_marked[: len(batch)]
            is_marked = is_marked[len(batch) :]


def _remove(
    table: Table, file: DataFile, path: Path, places: np.ndarray, outbox: Outbox
) -> Iterator[pa.Table]:
    """Writes the file again without the rows at `places`, and yields those."""
    if OWN_NAME.fullmatch(file.name):
        yield _cut_out(file, path, places, outbox)
        return
    # Spark wrote this one. It becomes files like the others, and so is read whole only once.
    for rows, is_marked in _runs(table, path, places):
        outbox.add(KEPT, rows.filter(~is_marked), table.rows_a_file)
        yield rows.filter(is_marked)
    outbox.flush(KEPT)


def _cut_out(file: DataFile, path: Path, places: np.ndarray, outbox: Outbox) -> pa.Table:
    """Encodes only the row groups that lose a row, and copies the others."""
    # Imported late, since the driver has no use for Numba.
    from metaindex.pipeline.spark import row_groups

    with pa.OSFile(str(path)) as source:
        content = source.read_buffer()
    stored, parts = pq.ParquetFile(content, pre_buffer=False), row_groups.split(memoryview(content))
    is_marked = np.zeros(stored.metadata.num_rows, bool)
    is_marked[places] = True
    ends = np.cumsum([group.rows for group in parts.groups])
    by_group = np.split(is_marked, ends[:-1])
    touched = [number for number, own in enumerate(by_group) if own.any()]
    rows = stored.read_row_groups(touched, use_threads=False)
    is_lost = np.concatenate([by_group[number] for number in touched])
    lost, left = rows.filter(is_lost), rows.filter(~is_lost)
    if len(lost) == len(is_marked):
        return lost

    with writer(rows.schema, encoded := pa.BufferOutputStream()) as target:
        for size in filter(None, [int((~by_group[number]).sum()) for number in touched]):
            target.write_table(left[:size])
            left = left[size:]
    fresh = iter(() if is_lost.all() else row_groups.split(memoryview(encoded.getvalue())).groups)
    groups = [
        next(fresh) if own.any() else group
        for group, own in zip(parts.groups, by_group, strict=True)
        if not own.all()
    ]
    with (copy := outbox.new_path()).open("wb") as output:
        row_groups.join(parts._replace(groups=groups), output)
    count = len(is_marked) - len(lost)
    kept = DataFile(f"file://{copy}", copy.name, copy.stat().st_size, count, file.low, file.high)
    if {file.low, file.high} & {None, *lost["pmid"].to_pylist()}:
        kept = described(kept, read(copy, ["pmid"]))
    outbox.files.append((KEPT, kept))
    return lost
