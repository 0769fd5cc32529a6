"""How a Delta table is declared, and the tables that `ingest` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
TIME = pa.timestamp("us", "UTC")


class Column(NamedTuple):
    name: str
    type: pa.DataType
    comment: str


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    key: Sequence[str]
    columns: Sequence[Column]
    partition_by: Sequence[str] = ()
    # Set by the write that creates the table.
    properties: Mapping[str, str] = field(default_factory=dict)
    # For a table kept in PMID order. A change to one row rewrites its whole file.
    rows_a_file: int = 0

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])


PMID = Column("pmid", TEXT, "The PMID; for any other record, a key made from its own id")
VERSION = Column("version", pa.int32(), "PMID/@Version; 1 for all but versioned articles")
SOURCE_FILE = Column("source_file", TEXT, "The name of the file that this row came from")
CHECKSUM = Column("checksum", TEXT, "SHA-256 of the file's bytes")
CONTENT_HASH = Column("content_hash", pa.int64(), "Hash of the version and of every field read")
LOAD = Column("load", pa.int32(), "Counts the runs of ingest that found new files")
FILE = Column("file", pa.int32(), "The file's place among those of its load, from 0")
POSITION = Column("position", pa.int64(), "The record's place in its file, from 0")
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
        Column("indexing_method", TEXT, "human, curated, automated or unknown"),
        Column("heading_uis", TEXTS, "Descriptor UIs; empty strings where the file has names only"),
        Column("heading_names", TEXTS, "Descriptor names, parallel to heading_uis"),
        VERSION,
        SOURCE_FILE,
        Column("text_hash", pa.int64(), "Hash of title, abstract, journal and affiliation"),
        CONTENT_HASH,
        Column("record_id", TEXT, "The id that the file gave, if that is no PMID; else null"),
        Column("doi", TEXT, "The DOI, where a file other than NLM's gave one"),
        # From here on, null means that no file has said.
        Column("medline_headings", TEXTS, "With subheadings and stars, as Asthma/*drug therapy"),
        Column("publication_types", TEXTS, "Their names"),
        Column("chemicals", TEXTS, "The names in the list of substances"),
        Column("supplementary_concepts", TEXTS, "The names in the supplementary MeSH list"),
        Column("keywords", TEXTS, "The authors' own"),
        Column("section_labels", TEXTS, "Those of a structured abstract"),
        Column("language", TEXT, "MEDLINE's code, such as eng"),
        Column("year", pa.int32(), "The year of publication"),
    ],
    rows_a_file=4_000,
    properties={
        "delta.enableChangeDataFeed": "true",
        # Statistics on long text cost time and prune nothing.
        "delta.dataSkippingNumIndexedCols": "1",
        # The version that a model learned from must outlive Delta's usual 30 days of log.
        "delta.enableExpiredLogCleanup": "false",
    },
)
# What a record says, in the order that it is hashed. New columns go last, so that hashes hold.
TEXT_FIELDS = ("title", "abstract", "journal", "affiliation")
CONTENT = [n for n in CITATIONS.names if n not in ("pmid", "source_file") and "_hash" not in n]
INDEXING = ("status", "indexing_method", "heading_uis", "heading_names")

EARLIER_VERSIONS = Table(
    "earlier_versions",
    key=["pmid", "content_hash"],
    columns=CITATIONS.columns,
    properties={"delta.dataSkippingNumIndexedCols": "1"},
)

REVISIONS = Table(
    "revisions",
    key=["pmid", "load", "file", "position"],
    columns=[
        PMID,
        VERSION,
        NLM_NUMBER,
        LOAD,
        Column("content_hash", pa.int64(), "As in citations; null for a deletion"),
        FILE,
        POSITION,
    ],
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
        FILE,
        Column("modified", pa.float64(), "When the file was last written, in Unix seconds"),
        Column("reading", TEXT, "The parser's version and the options, as JSON"),
        Column("citations_version", pa.int64(), "The version of citations after this load"),
    ],
)

REJECTS = Table(
    "rejects",
    key=["checksum", "position"],
    columns=[
        SOURCE_FILE,
        CHECKSUM,
        POSITION,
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
        Column("record_class", pa.int32(), "DescriptorClass; 0: supplementary; -1: qualifier"),
        Column("terms", TEXTS, "The name, then the entry terms"),
        Column("tree_numbers", TEXTS, "Places in the MeSH tree"),
        Column("introduced", pa.int32(), "The year that indexers began to use it, if known"),
        Column("mapped_to", TEXTS, "The headings that a supplementary concept is indexed under"),
        SOURCE_FILE,
        CHECKSUM,
        Column("qualifiers", TEXTS, "Codes of the qualifiers allowed, or a qualifier's own"),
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
