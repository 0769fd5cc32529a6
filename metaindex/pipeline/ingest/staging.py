"""Parses input files on the executors into scratch files, with a report for each input.

A file can turn out to be damaged after thousands of good records. Staging lets `ingest` drop
those before any table is touched. Records are staged as finished files of `citations`, so most of
a baseline is written only once.
"""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.errors import InputError
from metaindex.formats.citations import record as citations
from metaindex.formats.io.streams import checksum_of, open_bytes
from metaindex.pipeline.spark.files import InputFile, batched, reachable
from metaindex.pipeline.spark.parquet import (
    ADDRESS,
    FILES_A_RUN,
    MOST_RUN_BYTES,
    Outbox,
    pieces,
    with_address,
)
from metaindex.pipeline.spark.session import is_local, spark_session
from metaindex.pipeline.spark.tasks import Locator, run_tasks
from metaindex.workspace.nlm_files import nlm_number
from metaindex.workspace.tables import CITATIONS, REJECTS, DataFile

TEXT_FIELDS = ("title", "abstract", "journal", "affiliation")
OTHER_FIELDS = ("date", "status", "indexing_method", "heading_uis", "heading_names", "version")
# What one record or deletion notice says of a version of a PMID. A notice has no hash or address.
WORDS = pa.schema(
    [
        ("pmid", pa.string()),
        ("version", pa.int32()),
        ("nlm_number", pa.int32()),
        ("content_hash", pa.int64()),
        # The file's place among those of this run, and the record's place in the file.
        ("file", pa.int32()),
        ("position", pa.int64()),
        *ADDRESS,
    ]
)

# An NLM number and a checksum.
Identity = tuple[int, str]
# `read_citations`, with its format and encoding settled.
Reader = Callable[[io.BufferedReader, str], Iterator[citations.Citation]]


@dataclass
class FileReport:
    file: int
    source_file: str
    size: int
    nlm_number: int
    checksum: str = ""
    records: int = 0
    deletions: int = 0
    rejects: int = 0
    repeated: bool = False
    refusal: str | None = None

    def identities(self) -> set[Identity]:
        return identities(self.nlm_number, self.checksum)


def identities(number: int, checksum: str) -> set[Identity]:
    """What a loaded file makes redundant: itself, and its bytes under a name with no rank."""
    return {(number, checksum), (0, checksum)}


class Staged(NamedTuple):
    reports: list[FileReport]
    # From the inputs that are neither repeated nor refused: files laid out as CITATIONS and as
    # WORDS, and for each checksum as REJECTS.
    records: list[DataFile]
    words: list[DataFile]
    rejects: dict[str, list[DataFile]]

    @property
    def accepted(self) -> list[FileReport]:
        return [report for report in self.reports if not (report.repeated or report.refusal)]


def stage(
    files: Sequence[InputFile], known: Collection[Identity], scratch: str, read: Reader
) -> Staged:
    sees_disk = is_local(spark_session())
    files = [
        file
        if sees_disk and file.uri.startswith("file:")
        else file._replace(uri=reachable(file, number, scratch))
        for number, file in enumerate(files)
    ]
    parse = partial(_parse, {file.uri: number for number, file in enumerate(files)}, known, read)
    done = run_tasks(batched(files), list, parse, scratch)
    reports = sorted((report for own in done.results for report in own), key=lambda r: r.file)
    seen: set[Identity] = set()
    for report in reports:
        if not report.refusal:
            report.repeated |= (report.nlm_number, report.checksum) in seen
            seen |= report.identities()
    staged = Staged(reports, [], [], {})
    for report in staged.accepted:
        staged.records.extend(done.files["records", report.file])
        staged.words.extend(done.files["words", report.file])
        if report.rejects:
            # The same bytes may come under two of NLM's names.
            staged.rejects[report.checksum] = done.files["rejects", report.file]
    return staged


def _parse(
    numbers: dict[str, int],
    known: Collection[Identity],
    read: Reader,
    files: list[InputFile],
    locate: Locator,
    outbox: Outbox,
) -> list[FileReport]:
    reports = [
        FileReport(numbers[f.uri], f.base_name, f.size, nlm_number(f.base_name)) for f in files
    ]
    for file, report in zip(files, reports, strict=True):
        try:
            report.checksum = checksum_of(path := locate(file.uri), file.name)
            report.repeated = (report.nlm_number, report.checksum) in known
            if not report.repeated:
                for run in _runs(path, file.name, read, report):
                    _write(run, report.file, outbox)
        except InputError as error:
            report.refusal = str(error)
    return reports


def _runs(path: Path, name: str, read: Reader, report: FileReport) -> Iterator[pa.Table]:
    """A file's rows, as many at a time as are put in order together."""
    batches: list[pa.RecordBatch] = []
    with open_bytes(path, name) as stream:
        for batch in citations.to_batches(read(stream, name)):
            batches.append(_placed(batch, report))
            is_large = sum(batch.nbytes for batch in batches) >= MOST_RUN_BYTES
            if is_large or sum(map(len, batches)) >= FILES_A_RUN * CITATIONS.rows_a_file:
                yield pa.Table.from_batches(batches)
                batches = []
    if batches:
        yield pa.Table.from_batches(batches)


def _write(rows: pa.Table, file: int, outbox: Outbox) -> None:
    is_good = pc.is_null(rows["reason"])
    if len(rejects := rows.select(REJECTS.names).filter(pc.invert(is_good))):
        outbox.write(("rejects", file), rejects)
    keys = rows.select([name for name in WORDS.names if name not in ADDRESS.names])
    words = [WORDS.empty_table(), keys.filter(pc.and_(is_good, rows["deleted"]))]
    order = pc.sort_indices(rows["pmid"])
    order = order.filter(pc.and_not(is_good, rows["deleted"]).take(order))
    records = rows.select(CITATIONS.names).combine_chunks()
    for places in pieces(order, CITATIONS.rows_a_file):
        written = outbox.write(("records", file), records.take(places), CITATIONS.rows_a_file)
        words.append(with_address(keys.take(places), written, np.arange(len(places))))
    outbox.add(("words", file), pa.concat_tables(words, promote_options="default"))
    outbox.flush()


def _placed(batch: pa.RecordBatch, report: FileReport) -> pa.RecordBatch:
    """Adds each row's hashes and origin, and the batch's counts to the report."""
    # Imported late, since the driver has no use for Numba.
    from metaindex.pipeline.ingest.hashing import SPARK_SEED, row_hashes

    size = len(batch)
    start = report.records + report.deletions + report.rejects
    is_good = pc.is_null(batch["problem"])
    rejects, deletions = is_good.false_count, pc.and_(is_good, batch["deleted"]).true_count
    report.rejects += rejects
    report.deletions += deletions
    report.records += size - rejects - deletions
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns["pmid"] = _unique_to_file(batch["pmid"], report)
    columns["position"] = pa.array(np.arange(start, start + size))
    columns["reason"] = columns.pop("problem")
    for name in ("file", "nlm_number"):
        columns[name] = pa.repeat(pa.scalar(getattr(report, name), pa.int32()), size)
    for name in ("source_file", "checksum"):
        columns[name] = pa.repeat(getattr(report, name), size)
    text = row_hashes(batch.select(TEXT_FIELDS).columns, np.full(size, SPARK_SEED))
    content = row_hashes(batch.select(OTHER_FIELDS).columns, text)
    columns["text_hash"] = pa.array(text)
    columns["content_hash"] = pc.if_else(batch["deleted"], None, content)
    return pa.RecordBatch.from_pydict(columns)


def _unique_to_file(ids: pa.Array, report: FileReport) -> pa.Array:
    """Readers call a record with no id `name#number`, but two files may share a name."""
    made_up = pc.match_substring(ids, f"{report.source_file}#")
    if not made_up.true_count:
        return ids
    numbers = pc.replace_substring_regex(ids, "^.*#", "")
    prefix = f"{report.source_file}@{report.checksum[:12]}"
    return pc.if_else(made_up, pc.binary_join_element_wise(prefix, numbers, "#"), ids)
