"""Parses the files that a workspace lacks into scratch rows, laid out as `citations`."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import read_citations
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.citations.record import SCHEMA, to_batches
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.streams import checksum_of, open_bytes
from metaindex.pipeline.spark.files import InputFile, Source, parse_files
from metaindex.pipeline.spark.progress import spark_step
from metaindex.workspace.nlm_files import FileRow, nlm_number
from metaindex.workspace.tables import CONTENT, TEXT_FIELDS

ORIGIN = pa.schema({"source_file": pa.string(), "checksum": pa.string(), "nlm_number": pa.int32()})
PARSED = pa.schema([*SCHEMA, *ORIGIN, ("position", pa.int64())])


@dataclass
class Staged:
    # Rows of the `files` table, short of their load: for new files, and for those loaded before.
    accepted: list[dict[str, Any]] = field(default_factory=list)
    repeated: list[dict[str, Any]] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    summaries: list[FileSummary] = field(default_factory=list)
    # Those of the accepted files. A record that is set aside has a `problem`.
    rows: DataFrame | None = None


def stage(
    files: Sequence[InputFile],
    loaded: Sequence[FileRow],
    options: ReadOptions,
    constraints: Mapping[str, str],
    scratch: str,
) -> Staged:
    """A record that breaks one of the SQL `constraints` is set aside."""
    staged, unseen = Staged(), []
    # NLM's files are known by size and time, so that a folder of thousands is not read again.
    stamps = {(r["nlm_number"], r["size"], r["modified"]): r for r in loaded if r["nlm_number"]}
    for file in files:
        if row := stamps.get((nlm_number(file.base_name), file.size, file.modified)):
            staged.repeated.append(dict(row))
        else:
            unseen.append(file)
    if not unseen:
        return staged
    # The same bytes add nothing under a name that has no rank.
    known = {(number, row["checksum"]) for row in loaded for number in (row["nlm_number"], 0)}
    parse, finish = partial(_parse, known, options), partial(_finished, constraints)
    with spark_step("Reading files", len(unseen)):
        rows, results = parse_files(unseen, parse, PARSED, scratch, finish)
    for number, (file, result) in enumerate(zip(unseen, results, strict=True)):
        if isinstance(result, InputError):
            staged.refusals.append(str(result))
            continue
        checksum, summaries = result
        staged.summaries += [FileSummary(**summary) for summary in summaries]
        rank = nlm_number(file.base_name)
        row = {"source_file": file.base_name, "size": file.size, "modified": file.modified}
        row |= {"checksum": checksum, "nlm_number": rank, "file": number}
        (staged.repeated if (rank, checksum) in known else staged.accepted).append(row)
        known = known | {(rank, checksum), (0, checksum)}
    if staged.accepted:
        staged.rows = _of_files(rows, staged.accepted)
    return staged


def hashes() -> dict[str, Column]:
    return {"text_hash": sql.xxhash64(*TEXT_FIELDS), "content_hash": sql.xxhash64(*CONTENT)}


def hashed(rows: DataFrame) -> DataFrame:
    return rows.withColumns(hashes())


def _parse(
    known: Collection[tuple[int, str]], options: ReadOptions, file: InputFile, source: Source
) -> Generator[pa.RecordBatch, None, tuple[str, list[dict[str, Any]]]]:
    checksum, start, summaries = checksum_of(source, file.name), 0, list[FileSummary]()
    rank = nlm_number(file.base_name)
    origin = [file.base_name, checksum, pa.scalar(rank, pa.int32())]
    if (rank, checksum) not in known:
        with open_bytes(source, file.name) as stream:
            for batch in to_batches(read_citations(stream, file.name, options, summaries.append)):
                own = [pa.repeat(value, len(batch)) for value in origin]
                positions = np.arange(start, start := start + len(batch))
                yield pa.record_batch([*batch.columns, *own, positions], PARSED)
    return checksum, list(map(asdict, summaries))


def _finished(constraints: Mapping[str, str], rows: DataFrame) -> DataFrame:
    is_pmid = sql.col("deleted") | sql.col("declares_pmid") & sql.col("pmid").rlike(r"^\d+$")
    # Readers call a record with no id `name#number`.
    own_id = sql.when(sql.col("pmid").contains(sql.concat("source_file", sql.lit("#"))), "")
    own_id = sql.when(~is_pmid, own_id.otherwise(sql.col("pmid")))
    rows = hashed(rows.withColumn("record_id", own_id))
    broken = [
        sql.when(sql.expr(f"NOT deleted AND ({check}) IS NOT TRUE"), f"breaks the constraint {key}")
        for key, check in constraints.items()
    ]
    content = sql.when(~sql.col("deleted"), sql.col("content_hash"))
    return rows.withColumns({"problem": sql.coalesce("problem", *broken), "content_hash": content})


def _of_files(rows: DataFrame, accepted: list[dict[str, Any]]) -> DataFrame:
    """The accepted files' rows. Each file's counts are added to its listing."""
    kinds = {
        "records": "problem IS NULL AND NOT deleted",
        "deletions": "problem IS NULL AND deleted",
        "rejects": "problem IS NOT NULL",
        "unkeyed": "problem IS NULL AND record_id IS NOT NULL",
    }
    counts = rows.groupBy("file").agg(
        *(sql.count_if(sql.expr(v)).alias(k) for k, v in kinds.items())
    )
    by_file = {row["file"]: row.asDict() for row in counts.collect()}
    for listing in accepted:
        listing |= by_file.get(listing["file"], dict.fromkeys(kinds, 0))
    return rows.where(sql.col("file").isin([listing["file"] for listing in accepted]))
