"""Reads whatever a search collection holds, telling the formats apart by their content."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from metaindex.errors import InputError
from metaindex.formats.citations.pubmed import read_pubmed
from metaindex.formats.citations.record import Citation
from metaindex.formats.io.archives import read_members
from metaindex.formats.io.source import Source
from metaindex.formats.search.conference import OPENING, read_conference_abstract
from metaindex.formats.search.documents import Document
from metaindex.formats.search.trials import XML_ROOT, read_trial_json, read_trial_xml

UNKNOWN_FORMAT = "not PubMed XML, a meeting abstract or a ClinicalTrials.gov record"
# The listing that ClinicalTrials.gov puts beside the records in its archive.
LISTING = "contents.txt"


def read_documents(source: Path | bytes | BinaryIO, name: str) -> Iterator[Document]:
    """Raises InputError for a damaged file. A stray file in an archive is only a problem."""
    return read_members(source, name, partial(_read, outermost=name))


def _read(stream: io.BufferedReader, name: str, outermost: str) -> Iterator[Document]:
    source = Source(stream, name)
    head = source.head().lstrip()
    if head.startswith("<") and f"<{XML_ROOT}" in head:
        yield from read_trial_xml(stream, name)
    elif head.startswith("<"):
        yield from (_from_citation(citation, name) for citation in read_pubmed(stream, name))
    elif head.startswith(("{", "[")):
        yield from read_trial_json(source)
    elif OPENING.match(head):
        yield read_conference_abstract(source)
    elif name.lower().endswith(LISTING):
        return
    elif name == outermost:
        raise InputError(f"{name}: {UNKNOWN_FORMAT if head else 'the file is empty'}")
    else:
        yield Document("", place=name, problem=UNKNOWN_FORMAT)


def _from_citation(citation: Citation, name: str) -> Document:
    return Document(
        citation.pmid,
        title=citation.title,
        text=citation.abstract,
        venue=citation.journal,
        date=citation.date,
        heading_uis=citation.heading_uis,
        heading_names=citation.heading_names,
        version=citation.version,
        deleted=citation.deleted,
        place=f"{name}, line {citation.line}",
        problem=citation.problem,
    )
