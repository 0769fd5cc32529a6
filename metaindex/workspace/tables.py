"""How a Delta table is declared, and the tables that `ingest` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructType

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
TIME = pa.timestamp("us", "UTC")


class Column(NamedTuple):
    name: str
    type: pa.DataType
    comment: str


class DataFile(NamedTuple):
    """A Parquet file of a table, or of a job's scratch work."""

    uri: str
    # For a table's file, its path as the Delta log has it.
    name: str
    size: int
    rows: int
    # No PMID in the file sorts outside these, if they are known.
    low: str | None = None
    high: str | None = None
    # Where each row gives the address of another: how many point into each file, and some PMIDs.
    sources: Mapping[str, int] | None = None
    sample: Sequence[str] = ()


class SchemaMismatchError(TypeError):
    """A frame does not fit its table. This is a fault in the code, not in the input."""


def spark_schema_of(schema: pa.Schema) -> "StructType":
    # Imported late, so that declaring a table costs nothing where there is no Spark.
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(schema)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    key: Sequence[str]
    columns: Sequence[Column]
    partition_by: Sequence[str] = ()
    # Set by the write that creates the table.
    properties: Mapping[str, str] = field(default_factory=dict)
    # A change to one row rewrites its whole file, so this bounds what a change costs.
    rows_a_file: int = 4_000

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    @cached_property
    def spark_schema(self) -> "StructType":
        return spark_schema_of(self.arrow_schema)

    def conform(self, frame: "DataFrame") -> "DataFrame":
        """The frame's columns in declared order, with their comments. Types must match exactly."""
        from pyspark.sql.functions import col

        given = {column.name: column.dataType.simpleString() for column in frame.schema}
        wanted = {column.name: column.dataType.simpleString() for column in self.spark_schema}
        faults = [f"{name} is missing" for name in wanted if name not in given]
        faults += [f"{name} is not declared" for name in given if name not in wanted]
        faults += [
            f"{name} is {given[name]}, not {kind}"
            for name, kind in wanted.items()
            if given.get(name, kind) != kind
        ]
        if faults:
            raise SchemaMismatchError(f"table {self.name}: {'; '.join(faults)}")
        return frame.select(
            [col(name).alias(name, metadata={"comment": text}) for name, _, text in self.columns]
        )


PMID = Column("pmid", TEXT, "The PMID, or the identifier that the input file gave")
VERSION = Column("version", pa.int32(), "PMID/@Version; 1 for all but versioned articles")
SOURCE_FILE = Column("source_file", TEXT, "The name of the file that this row came from")
CHECKSUM = Column("checksum", TEXT, "SHA-256 of the file's bytes")
CONTENT_HASH = Column("content_hash", pa.int64(), "Hash of the version and of every field read")
LOAD = Column("load", pa.int32(), "Counts the runs of ingest that found new files")
NLM_NUMBER = Column("nlm_number", pa.int32(), "202600012 for pubmed26n0012; 0 for other names")

CITATIONS = Table(
    "citations",
    key=["pmid"],
    columns=[
        PMID,
        Column("title", TEXT, "The title, or the vernacular one where there is no other"),
        Column("abstract", TEXT, "Every section, with its label; empty if there is none"),
        Column("journal", TEXT, "The journal's full title"),
        Column("affiliation", TEXT, "The first affiliation given"),
        Column("date", pa.date32(), "When indexing was completed, else when it was published"),
        Column("status", TEXT, "MedlineCitation/@Status"),
        Column("indexing_method", TEXT, "human, curated or automated"),
        Column("heading_uis", TEXTS, "Descriptor UIs; empty strings where the file has names only"),
        Column("heading_names", TEXTS, "Descriptor names, parallel to heading_uis"),
        VERSION,
        SOURCE_FILE,
        Column("text_hash", pa.int64(), "Hash of title, abstract, journal and affiliation"),
        CONTENT_HASH,
    ],
    properties={
        "delta.enableChangeDataFeed": "true",
        # Statistics on long text cost time and prune nothing.
        "delta.dataSkippingNumIndexedCols": "1",
        # The version that a model learned from must outlive Delta's usual 30 days of log.
        "delta.enableExpiredLogCleanup": "false",
    },
)

EARLIER_VERSIONS = Table(
    "earlier_versions",
    key=["pmid", "content_hash"],
    columns=CITATIONS.columns,
)

REVISIONS = Table(
    "revisions",
    key=["pmid", "version", "load"],
    columns=[
        PMID,
        VERSION,
        NLM_NUMBER,
        LOAD,
        Column("content_hash", pa.int64(), "As in citations; null for a deletion"),
    ],
    partition_by=["load"],
    rows_a_file=100_000,
)

FILES = Table(
    "files",
    key=["nlm_number", "checksum"],
    columns=[
        SOURCE_FILE,
        Column("size", pa.int64(), "In bytes, as stored"),
        CHECKSUM,
        NLM_NUMBER,
        LOAD,
        Column("records", pa.int64(), "Citations read"),
        Column("deletions", pa.int64(), "Deletion notices read"),
        Column("rejects", pa.int64(), "Records set aside"),
    ],
)

REJECTS = Table(
    "rejects",
    key=["checksum", "position"],
    columns=[
        SOURCE_FILE,
        CHECKSUM,
        Column("position", pa.int64(), "The record's place in its file, from 0"),
        Column("line", pa.int64(), "The line that the record starts on"),
        PMID,
        Column("reason", TEXT, "Why the record was set aside"),
    ],
)

DESCRIPTORS = Table(
    "descriptors",
    key=["year", "ui"],
    columns=[
        Column("year", pa.int32(), "The MeSH year; 0 if the file's name gave none"),
        Column("ui", TEXT, "The descriptor's or supplementary concept's UI"),
        Column("name", TEXT, "The preferred name"),
        Column("record_class", pa.int32(), "DescriptorClass; 0 for a supplementary concept"),
        Column("terms", TEXTS, "The name, then the entry terms"),
        Column("tree_numbers", TEXTS, "Places in the MeSH tree"),
        Column("introduced", pa.int32(), "The year that indexers began to use it, if known"),
        Column("mapped_to", TEXTS, "The headings that a supplementary concept is indexed under"),
        SOURCE_FILE,
        CHECKSUM,
    ],
    properties={"delta.dataSkippingNumIndexedCols": "4"},
)

RUNS = Table(
    "runs",
    key=["id"],
    columns=[
        Column("id", TEXT, "Sorts by starting time"),
        Column("job", TEXT, "The command"),
        Column("started", TIME, "When the run began"),
        Column("seconds", pa.float64(), "How long it took"),
        Column("error", TEXT, "Why it failed; null if it succeeded"),
        Column("model", TEXT, "The model that it made or used"),
        Column("inputs", TEXTS, "The files and table versions that it read"),
        Column("counts", pa.map_(TEXT, pa.int64()), "What it read and wrote"),
        Column("timings", pa.map_(TEXT, pa.float64()), "Seconds for each step"),
    ],
)
