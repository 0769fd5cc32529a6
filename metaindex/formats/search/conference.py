"""Reads the AACR and ASCO meeting abstracts of the TREC Precision Medicine collection."""

import re
from datetime import date

from metaindex.formats.io.source import Source
from metaindex.formats.search.documents import Document

OPENING = re.compile(r"\s*(meeting|title) *:", re.IGNORECASE)
LAYOUT = re.compile(
    r"\s*(?:meeting *:(?P<meeting>[^\n]*)\s*)?title *:(?P<title>[^\n]*)(?P<text>.*)",
    re.IGNORECASE | re.DOTALL,
)
YEAR = re.compile(r"\b(19|20)\d\d\b")


def read_conference_abstract(source: Source) -> Document:
    """One file is one abstract, and the file's name is its id."""
    identifier = re.sub(r"(?i)(\.txt)?(\.gz)?$", "", re.split(r"[/!]", source.name)[-1])
    identifier = "_".join(identifier.split())
    found = LAYOUT.match("".join(line for _, line in source.lines()))
    if not found:
        return Document(identifier, place=source.name, problem="the abstract has no Title line")
    meeting, title, text = (" ".join((part or "").split()) for part in found.groups())
    year = YEAR.search(meeting)
    held = date(int(year[0]), 1, 1) if year else None
    return Document(identifier, title=title, text=text, venue=meeting, date=held, place=source.name)
