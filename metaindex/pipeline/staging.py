"""Parses input files on the executors into a scratch table, with a report for each file.

A file can turn out to be damaged after thousands of good records. Staging lets `ingest` drop
those before any table is touched.
"""

import io
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F

from metaindex.errors import InputError
from metaindex.formats import citations
from metaindex.formats.streams import checksum_of, open_bytes
from metaindex.pipeline import storage
from metaindex.pipeline.files import InputFile, Source, map_files
from metaindex.pipeline.nlm_files import nlm_number

TEXT_FIELDS = ("title", "abstract", "journal", "affiliation")
OTHER_FIELDS = ("date", "status", "indexing_method", "heading_uis", "heading_names", "version")
PLACE = pa.schema(
    [
        # The file's place among those of this run, and the record's place in the file.
        ("file", pa.int32()),
        ("position", pa.int64()),
        ("nlm_number", pa.int32()),
        ("source_file", pa.string()),
        ("checksum", pa.string()),
        # Null in records. Each file ends with one row that has a FileReport here, as JSON.
        ("report", pa.string()),
    ]
)
STAGED = pa.unify_schemas([citations.SCHEMA, PLACE])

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
    # The records of the files that are neither repeated nor refused.
    rows: DataFrame

    @property
    def accepted(self) -> list[FileReport]:
        return [report for report in self.reports if not (report.repeated or report.refusal)]


def stage(
    files: Sequence[InputFile], known: Collection[Identity], scratch: str, read: Reader
) -> Staged:
    parse = partial(_parse, {file.uri: number for number, file in enumerate(files)}, known, read)
    hashes = {
        "text_hash": F.xxhash64(*TEXT_FIELDS),
        "content_hash": F.when(~F.col("deleted"), F.xxhash64(*TEXT_FIELDS, *OTHER_FIELDS)),
    }
    parsed = map_files(files, parse, STAGED, scratch).withColumns(hashes)
    rows, found = materialise(parsed, f"{scratch}/records", reports=F.collect_list("report"))
    reports = sorted((FileReport(**json.loads(r)) for r in found["reports"]), key=lambda r: r.file)
    seen: set[Identity] = set()
    for report in reports:
        if not report.refusal:
            report.repeated |= (report.nlm_number, report.checksum) in seen
            seen |= report.identities()
    rows = rows.where("report IS NULL")
    if dropped := [str(report.file) for report in reports if report.repeated or report.refusal]:
        rows = rows.where(f"file NOT IN ({','.join(dropped)})")
    return Staged(reports, rows)


def materialise(frame: DataFrame, uri: str, **totals: Column) -> tuple[DataFrame, dict]:
    """Fixes a frame's rows in scratch files, and works out aggregates in the same pass."""
    observation = Observation()
    observed = frame.observe(observation, *(total.alias(name) for name, total in totals.items()))
    observed.write.option("parquet.enable.dictionary", "false").parquet(uri)
    stored = frame.sparkSession.read.schema(frame.schema).parquet(storage.literal(uri))
    return stored, observation.get


def _parse(
    numbers: dict[str, int],
    known: Collection[Identity],
    read: Reader,
    file: InputFile,
    source: Source,
) -> Iterator[pa.RecordBatch]:
    report = FileReport(numbers[file.uri], file.base_name, file.size, nlm_number(file.base_name))
    try:
        report.checksum = checksum_of(source, file.name)
        report.repeated = (report.nlm_number, report.checksum) in known
        if not report.repeated:
            with open_bytes(source, file.name) as stream:
                for batch in citations.to_batches(read(stream, file.name)):
                    yield _placed(batch, report)
    except InputError as error:
        report.refusal = str(error)
    yield pa.RecordBatch.from_pylist([{"report": json.dumps(asdict(report))}], STAGED)


def _placed(batch: pa.RecordBatch, report: FileReport) -> pa.RecordBatch:
    """Adds the PLACE columns, and the batch's counts to the report."""
    size = len(batch)
    start = report.records + report.deletions + report.rejects
    is_good = pc.is_null(batch["problem"])
    rejects, deletions = is_good.false_count, pc.and_(is_good, batch["deleted"]).true_count
    report.rejects += rejects
    report.deletions += deletions
    report.records += size - rejects - deletions
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns["pmid"] = _unique_to_file(batch["pmid"], report)
    columns["position"] = pa.array(range(start, start + size), pa.int64())
    columns["report"] = pa.nulls(size, pa.string())
    for name in ("file", "nlm_number", "source_file", "checksum"):
        columns[name] = pa.repeat(pa.scalar(getattr(report, name), PLACE.field(name).type), size)
    return pa.RecordBatch.from_pydict(columns, STAGED)


def _unique_to_file(ids: pa.Array, report: FileReport) -> pa.Array:
    """Readers call a record with no id `name#number`, but two files may share a name."""
    made_up = pc.match_substring(ids, f"{report.source_file}#")
    if not made_up.true_count:
        return ids
    numbers = pc.replace_substring_regex(ids, "^.*#", "")
    prefix = f"{report.source_file}@{report.checksum[:12]}"
    return pc.if_else(made_up, pc.binary_join_element_wise(prefix, numbers, "#"), ids)
