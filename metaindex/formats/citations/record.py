"""The citation record that every reader produces."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from metaindex.formats.io.tables import Row

BATCH_SIZE = 2_000
# The longest abstracts in MEDLINE are near 60,000 characters.
MAX_TEXT_CHARACTERS = 1_000_000
NO_TEXT = "the record has no title or abstract"

HUMAN, CURATED, AUTOMATED, UNKNOWN = "human", "curated", "automated", "unknown"
# The fields that hold a record's indexing, besides its main headings.
LABEL_FIELDS = ("medline_headings", "publication_types", "chemicals", "supplementary_concepts")


class Original(NamedTuple):
    """What only output needs: the rest of a reference, and the record as its file gave it."""

    # As RIS names it.
    kind: str = "JOUR"
    authors: Sequence[str] = ()
    volume: str = ""
    issue: str = ""
    pages: str = ""
    keywords: Sequence[str] = ()
    ris: str = ""
    row: Row | None = None


class Citation(NamedTuple):
    """One input record: a citation, a deletion notice, or a record that has a problem."""

    pmid: str
    title: str = ""
    abstract: str = ""
    journal: str = ""
    affiliation: str = ""
    # When indexing was completed, else when the article was published.
    date: datetime.date | None = None
    status: str = ""
    indexing_method: str = HUMAN
    # Parallel lists. A UI is empty where the file gives only the name.
    heading_uis: list[str] | tuple[()] = ()
    heading_names: list[str] | tuple[()] = ()
    version: int = 1
    line: int = 0
    deleted: bool = False
    problem: str | None = None
    # Whether the file says that its id is a PMID. A row number may look like one.
    declares_pmid: bool = False
    doi: str = ""
    # From here to `year`, None means that the file does not say, and an empty list that the
    # record has none. Headings in MEDLINE's form: `Humans`, `*Lung`, `Asthma/*drug therapy`.
    medline_headings: list[str] | None = None
    # Names. As in MEDLINE, a substance is under `chemicals` whether it is a descriptor or a
    # supplementary concept; diseases, protocols and organisms are `supplementary_concepts`.
    publication_types: list[str] | None = None
    chemicals: list[str] | None = None
    supplementary_concepts: list[str] | None = None
    # The authors' own, never an indexer's.
    keywords: list[str] | None = None
    section_labels: list[str] | None = None
    language: str | None = None
    # Of publication.
    year: int | None = None
    # Read only when asked for. Not in SCHEMA.
    original: Original | None = None


SCHEMA = pa.schema(
    [
        ("pmid", pa.string()),
        ("title", pa.string()),
        ("abstract", pa.string()),
        ("journal", pa.string()),
        ("affiliation", pa.string()),
        ("date", pa.date32()),
        ("status", pa.string()),
        ("indexing_method", pa.string()),
        ("heading_uis", pa.list_(pa.string())),
        ("heading_names", pa.list_(pa.string())),
        ("version", pa.int32()),
        ("line", pa.int64()),
        ("deleted", pa.bool_()),
        ("problem", pa.string()),
        ("declares_pmid", pa.bool_()),
        ("doi", pa.string()),
        ("medline_headings", pa.list_(pa.string())),
        ("publication_types", pa.list_(pa.string())),
        ("chemicals", pa.list_(pa.string())),
        ("supplementary_concepts", pa.list_(pa.string())),
        ("keywords", pa.list_(pa.string())),
        ("section_labels", pa.list_(pa.string())),
        ("language", pa.string()),
        ("year", pa.int32()),
    ]
)


def to_batch(citations: Iterable[Citation]) -> pa.RecordBatch:
    checked = [within_limit(citation) for citation in citations]
    columns = list(zip(*checked, strict=True))[: len(SCHEMA)] or [()] * len(SCHEMA)
    arrays = [pa.array(column, field.type) for column, field in zip(columns, SCHEMA, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, schema=SCHEMA)


def to_batches(citations: Iterable[Citation], size: int = BATCH_SIZE) -> Iterator[pa.RecordBatch]:
    remaining = iter(citations)
    while chunk := list(islice(remaining, size)):
        yield to_batch(chunk)


def in_medline_form(headings: list[str]) -> list[str] | None:
    """None where no heading has a star or subheading: the source kept main headings only."""
    joined = "".join(headings)
    return headings if "*" in joined or "/" in joined else None


def is_pmid(text: str) -> bool:
    """Some programs write 0 for a record that has none."""
    return text.isascii() and text.isdecimal() and bool(text.strip("0"))


def with_text(citation: Citation) -> Citation:
    has_text = citation.title or citation.abstract or citation.problem or citation.deleted
    return citation if has_text else citation._replace(problem=NO_TEXT)


def within_limit(citation: Citation) -> Citation:
    if len(citation.title) + len(citation.abstract) <= MAX_TEXT_CHARACTERS:
        return citation
    problem = f"title and abstract exceed {MAX_TEXT_CHARACTERS:,} characters"
    return Citation(citation.pmid, line=citation.line, problem=problem, original=citation.original)
