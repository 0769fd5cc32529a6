"""The searchable record, an abstract or a trial, that the readers for search produce."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS

TASKS = ABSTRACTS, TRIALS = "abstracts", "trials"
ALL, FEMALE, MALE = "all", "female", "male"
NO_AGE_LIMIT = 150.0
BATCH_SIZE = 2_000


class Document(NamedTuple):
    """A document, a deletion notice, or a record that has a problem."""

    id: str
    task: str = ABSTRACTS
    title: str = ""
    # An article's abstract, or a trial's brief summary.
    text: str = ""
    # The journal or meeting.
    venue: str = ""
    # For a trial, the day of its last update.
    date: datetime.date | None = None
    # Parallel, but predicted headings have no names, and some files give no UIs.
    heading_uis: Sequence[str] = ()
    heading_names: Sequence[str] = ()
    official_title: str = ""
    description: str = ""
    conditions: Sequence[str] = ()
    keywords: Sequence[str] = ()
    interventions: Sequence[str] = ()
    criteria: str = ""
    status: str = ""
    # Such as "1" and "2", or "early 1".
    phases: Sequence[str] = ()
    study_type: str = ""
    # Parallel: each site as "name, city, state", and its country.
    sites: Sequence[str] = ()
    countries: Sequence[str] = ()
    # The next three are None where the record does not say, which differs from "no limit".
    sex: str | None = None
    minimum_age: float | None = None
    # The first age, in years, that is too old: a maximum of "17 Years" gives 18.
    age_limit: float | None = None
    # The two limits in the record's own words.
    stated_ages: str = ""
    version: int = 1
    deleted: bool = False
    place: str = ""
    # For a study from a page of the API: whether that page says that another follows.
    has_next_page: bool | None = None
    problem: str | None = None


_TEXTS = pa.list_(pa.string())
_TYPES = {
    "date": pa.date32(),
    **dict.fromkeys(("heading_uis", "heading_names"), _TEXTS),
    **dict.fromkeys(("conditions", "keywords", "interventions"), _TEXTS),
    **dict.fromkeys(("phases", "sites", "countries"), _TEXTS),
    **dict.fromkeys(("minimum_age", "age_limit"), pa.float64()),
    "version": pa.int32(),
    **dict.fromkeys(("deleted", "has_next_page"), pa.bool_()),
}
SCHEMA = pa.schema([(name, _TYPES.get(name, pa.string())) for name in Document._fields])


def to_batches(documents: Iterable[Document]) -> Iterator[pa.RecordBatch]:
    remaining = map(_within_limit, documents)
    while chunk := list(islice(remaining, BATCH_SIZE)):
        columns = zip(zip(*chunk, strict=True), SCHEMA, strict=True)
        yield pa.record_batch([pa.array(values, field.type) for values, field in columns], SCHEMA)


def from_batch(batch: pa.RecordBatch) -> list[Document]:
    """A null stands for the field's default."""
    columns = (
        [Document._field_defaults.get(name) if v is None else v for v in batch[name].to_pylist()]
        for name in Document._fields
    )
    return list(map(Document._make, zip(*columns, strict=True)))


def _within_limit(document: Document) -> Document:
    texts = document.title, document.text, document.description, document.criteria
    if sum(map(len, texts)) <= MAX_TEXT_CHARACTERS:
        return document
    problem = f"the text exceeds {MAX_TEXT_CHARACTERS:,} characters"
    return Document(document.id, document.task, place=document.place, problem=problem)
