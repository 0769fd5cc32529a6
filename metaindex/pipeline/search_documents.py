"""Gathers the live documents of a search index: the workspace's citations and those in files."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from metaindex.formats.search import documents, pubtator
from metaindex.formats.search.collection import read_documents
from metaindex.formats.search.documents import ABSTRACTS, TRIALS
from metaindex.pipeline.ingest.listing import loaded_files
from metaindex.pipeline.ingest.precedence import ranked
from metaindex.pipeline.ingest.revisions import revisions_of
from metaindex.pipeline.reviews import with_reviewed_headings
from metaindex.pipeline.spark.files import InputFile, Parser, Source, parse_files
from metaindex.pipeline.spark.session import spark_session
from metaindex.pipeline.spark.tables import read
from metaindex.pipeline.spark.tasks import map_batches, whole_rounds
from metaindex.workspace.model_tables import PREDICTIONS, SCORINGS
from metaindex.workspace.nlm_files import FILES_A_YEAR, NLM_NAME, nlm_number
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace

RANK = pa.schema([("nlm_number", pa.int32()), ("position", pa.int64())])
RESULT = pa.schema([("result", pa.binary())])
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
    records = spark_session().createDataFrame([], from_arrow_schema(RANKED))
    records = records.withColumn("file", F.lit(0))
    skipped, problems = 0, []
    if files:
        parsed = _parsed(files, _parse, RANKED, scratch)
        bad = parsed.where("problem IS NOT NULL").select(F.concat_ws(": ", "place", "problem"))
        if skipped := bad.count():
            problems = [row[0] for row in bad.take(PROBLEMS_SHOWN)]
        records = parsed.where("problem IS NULL")
    if workspace.has(CITATIONS):
        records = records.unionByName(_stored(workspace), allowMissingColumns=True)
    rows = _live(records.repartition(whole_rounds(records.count() / DOCUMENTS_A_TASK), "id"))
    if annotations:
        pairs = _parsed(annotations, _annotations, pubtator.SCHEMA, scratch)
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

    def run(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch([[result]], RESULT) for result in work(batch))

    results = map_batches(rows, run, RESULT).persist(StorageLevel.DISK_ONLY)
    try:
        if results.count():
            yield from (bytes(row[0]) for row in results.toLocalIterator(prefetchPartitions=True))
    finally:
        results.unpersist()


def _parsed(
    files: Sequence[InputFile], parse: Parser, schema: pa.Schema, scratch: str
) -> DataFrame:
    rows, reports = parse_files(files, parse, schema, scratch)
    if refusal := next(filter(None, reports), None):
        raise refusal
    return rows


def _parse(file: InputFile, source: Source) -> Generator[pa.RecordBatch, None, None]:
    start = 0
    for batch in documents.to_batches(read_documents(source, file.name)):
        # A file inside an archive is ranked by its own name.
        names = (place.replace("!", "/").rpartition("/")[2] for place in batch["place"].to_pylist())
        ranks = [list(map(nlm_number, names)), range(start, start + len(batch))]
        yield pa.record_batch([*batch.columns, *pa.record_batch(ranks, RANK).columns], RANKED)
        start += len(batch)


def _annotations(file: InputFile, source: Source) -> Generator[pa.RecordBatch, None, None]:
    yield from pubtator.read_pubtator(source, file.name)


def _stored(workspace: Workspace) -> DataFrame:
    """The live citations, and a deletion notice for each one that has gone."""

    def name_part(group: int) -> Column:
        return F.regexp_extract("source_file", NLM_NAME.pattern, group).try_cast("int")

    citations = read(workspace, CITATIONS)
    live = _with_predictions(workspace, with_reviewed_headings(workspace, citations)).select(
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
    notices = revisions_of(workspace, loaded_files(workspace)).where("content_hash IS NULL")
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
    if not workspace.has(SCORINGS) or read(workspace, SCORINGS).where(up_to_date).isEmpty():
        return citations
    wanted = read(workspace, PREDICTIONS).join(citations.where(UNINDEXED), "pmid", "left_semi")
    predicted = wanted.groupBy("pmid").agg(F.collect_list("ui").alias("predicted"))
    joined = citations.join(predicted, "pmid", "left")
    return joined.withColumn("heading_uis", F.coalesce("predicted", "heading_uis"))


def _live(records: DataFrame) -> DataFrame:
    """Of a trial's records, the one updated last wins."""
    updated = F.when(F.col("task") == TRIALS, F.col("date"))
    placed = ranked(records.withColumn("load", F.lit(0)), ["id", "task"], updated)
    return placed.where("precedence = 1").select(documents.SCHEMA.names)
