"""Gathers the live documents of a search index: the workspace's citations and those in files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, Observation, Window
from pyspark.sql import functions as F

from metaindex.errors import InputError
from metaindex.formats.search import documents, pubtator
from metaindex.formats.search.collection import read_documents
from metaindex.formats.search.documents import ABSTRACTS, TRIALS
from metaindex.pipeline.spark.files import FileFunction, InputFile, Source, map_files
from metaindex.workspace import storage
from metaindex.workspace.model_tables import PREDICTIONS, SCORINGS
from metaindex.workspace.nlm_files import FILES_A_YEAR, nlm_number
from metaindex.workspace.tables import CITATIONS, REVISIONS, spark_schema_of
from metaindex.workspace.workspace import Workspace

RANK = pa.schema([("nlm_number", pa.int32()), ("file", pa.int32()), ("position", pa.int64())])
RANKED = pa.unify_schemas([documents.SCHEMA, RANK])
# Among files with no NLM number, a named one is newer than a stored citation, but revives none.
STORED_FIRST, DELETED_LAST = -1, 2**31 - 1
DOCUMENTS_A_TASK = 10_000
PROBLEMS_SHOWN = 5
ENTITIES = "entities"
UNINDEXED = "size(heading_names) = 0"


class Collection(NamedTuple):
    """`rows` has the columns of documents.SCHEMA, and PubTator's entities."""

    rows: DataFrame
    counts: dict[str, int]
    skipped: int
    # How many have no headings of their own.
    unindexed: int
    # The first few reasons for skipping a record.
    problems: list[str]


def gather(
    workspace: Workspace,
    files: Sequence[InputFile],
    annotations: Sequence[InputFile],
    scratch: str,
) -> Collection:
    """Raises InputError if any file is damaged, since a partial index would look whole."""
    records = workspace.spark.createDataFrame([], spark_schema_of(RANKED))
    skipped, problems = 0, []
    if files:
        parse = partial(_parse, {file.uri: number for number, file in enumerate(files)})
        parsed = _staged(files, parse, RANKED, f"{scratch}/documents")
        bad = parsed.where("problem IS NOT NULL").select(F.concat_ws(": ", "place", "problem"))
        if skipped := bad.count():
            problems = [row[0] for row in bad.take(PROBLEMS_SHOWN)]
        records = parsed.where("problem IS NULL")
    if workspace.has(CITATIONS):
        records = records.unionByName(_stored(workspace), allowMissingColumns=True)
    partitions = max(
        records.count() // DOCUMENTS_A_TASK, workspace.spark.sparkContext.defaultParallelism
    )
    rows = _live(records.repartition(partitions, "id"))
    if annotations:
        pairs = _staged(annotations, _annotations, pubtator.SCHEMA, f"{scratch}/annotations")
        entities = pairs.groupBy("id").agg(F.collect_list("entity").alias(ENTITIES))
        rows = rows.join(entities, "id", "left")
    else:
        rows = rows.withColumn(ENTITIES, F.lit(None).cast("array<string>"))
    totals = (
        _live(records).groupBy("task").agg(F.count("id"), F.count_if(F.expr(UNINDEXED))).collect()
    )
    counts = {task: count for task, count, _ in totals}
    return Collection(rows, counts, skipped, sum(row[2] for row in totals), problems)


def each_batch(
    rows: DataFrame, work: Callable[[pa.RecordBatch], Iterable[bytes]]
) -> Iterator[bytes]:
    """Runs `work` on the executors, all of it first, then streams its results to the driver."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for result in work(batch):
                yield pa.record_batch({"result": pa.array([result], pa.binary())})

    results = rows.mapInArrow(run, "result binary").persist(StorageLevel.DISK_ONLY)
    try:
        if results.count():
            yield from (bytes(row[0]) for row in results.toLocalIterator(prefetchPartitions=True))
    finally:
        results.unpersist()


def _staged(
    files: Sequence[InputFile], function: FileFunction, schema: pa.Schema, folder: str
) -> DataFrame:
    guarded = schema.append(pa.field("refusal", pa.string()))

    def run(file: InputFile, source: Source) -> Iterator[pa.RecordBatch]:
        try:
            for batch in function(file, source):
                yield batch.append_column("refusal", pa.nulls(len(batch), pa.string()))
        except InputError as error:
            yield pa.RecordBatch.from_pylist([{"refusal": str(error)}], guarded)

    frame, found, uri = map_files(files, run, guarded, folder), Observation(), f"{folder}/rows"
    observed = frame.observe(found, F.min("refusal").alias("refusal"))
    observed.write.option("parquet.enable.dictionary", "false").parquet(uri)
    if refusal := found.get["refusal"]:
        raise InputError(refusal)
    rows = frame.sparkSession.read.schema(frame.schema).parquet(storage.literal(uri))
    return rows.drop("refusal")


def _parse(numbers: dict[str, int], file: InputFile, source: Source) -> Iterator[pa.RecordBatch]:
    start = 0
    for batch in documents.to_batches(read_documents(source, file.name)):
        # A file inside an archive is ranked by its own name.
        names = (place.replace("!", "/").rpartition("/")[2] for place in batch["place"].to_pylist())
        ranks = (
            map(nlm_number, names),
            [numbers[file.uri]] * len(batch),
            range(start, start + len(batch)),
        )
        columns = [pa.array(rank, field.type) for rank, field in zip(ranks, RANK, strict=True)]
        yield pa.record_batch([*batch.columns, *columns], RANKED)
        start += len(batch)


def _annotations(file: InputFile, source: Source) -> Iterator[pa.RecordBatch]:
    return pubtator.read_pubtator(source, file.name)


def _stored(workspace: Workspace) -> DataFrame:
    """The live citations, and a deletion notice for each one that has gone."""

    def name_part(group: int) -> Column:
        pattern = r"(?i)^(?:pubmed|medline)(\d\d)n(\d{4})(?!\d)"
        return F.regexp_extract("source_file", pattern, group).try_cast("int")

    citations = workspace.read(CITATIONS)
    live = _with_predictions(workspace, citations).select(
        F.col("pmid").alias("id"),
        F.col("abstract").alias("text"),
        F.col("journal").alias("venue"),
        *("title", "date", "heading_uis", "heading_names", "version"),
        F.lit(False).alias("deleted"),
        F.coalesce((2000 + name_part(1)) * FILES_A_YEAR + name_part(2), F.lit(0)).alias(
            "nlm_number"
        ),
        F.lit(STORED_FIRST).alias("file"),
    )
    notices = workspace.read(REVISIONS).where("content_hash IS NULL")
    gone = notices.join(citations, "pmid", "left_anti").select(
        F.col("pmid").alias("id"),
        *("version", "nlm_number"),
        F.lit(True).alias("deleted"),
        F.lit(DELETED_LAST).alias("file"),
    )
    return live.unionByName(gone, allowMissingColumns=True).withColumn("task", F.lit(ABSTRACTS))


def _with_predictions(workspace: Workspace, citations: DataFrame) -> DataFrame:
    """Reuses the work of `score`, if no citation has changed since it ran."""
    up_to_date = f"citations_version = {workspace.version(CITATIONS)}"
    if not workspace.has(SCORINGS) or workspace.read(SCORINGS).where(up_to_date).isEmpty():
        return citations
    wanted = workspace.read(PREDICTIONS).join(citations.where(UNINDEXED), "pmid", "left_semi")
    predicted = wanted.groupBy("pmid").agg(F.collect_list("ui").alias("predicted"))
    joined = citations.join(predicted, "pmid", "left")
    return joined.withColumn("heading_uis", F.coalesce("predicted", "heading_uis"))


def _live(records: DataFrame) -> DataFrame:
    """The last word on each version of a document wins, and then the highest version left."""
    updated = F.when(F.col("task") == TRIALS, F.col("date"))
    order = [updated, F.col("nlm_number"), F.col("file"), F.col("deleted"), F.col("position")]
    last_word = Window.partitionBy("id", "task", "version").orderBy([key.desc() for key in order])
    highest = Window.partitionBy("id", "task").orderBy(F.desc("version"))
    kept = records.withColumn("n", F.row_number().over(last_word)).where("n = 1 AND NOT deleted")
    return (
        kept.withColumn("n", F.row_number().over(highest))
        .where("n = 1")
        .select(documents.SCHEMA.names)
    )
