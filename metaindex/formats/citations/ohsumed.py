"""Reads the OHSUMED test collection."""

import datetime
import re
from collections.abc import Iterator

from metaindex.formats.citations.pubmed import TRUNCATION_NOTE
from metaindex.formats.citations.record import Citation
from metaindex.formats.citations.tagged import TaggedRecord
from metaindex.formats.io.source import Source
from metaindex.formats.io.values import as_headings

MARKER = re.compile(r"\.(?:(I)\s+\d+|([A-Z]))\s*$")
# The journal, then the year and month of entry into MEDLINE, as in "Am J Emerg Med 8703; 4(6):491".
ORIGIN = re.compile(r"(.*?) (\d\d)(0[1-9]|1[0-2]);")


def read_ohsumed(source: Source) -> Iterator[Citation]:
    for number, record in enumerate(_records(source), 1):
        origin = ORIGIN.match(record.first("S"))
        uis, names = as_headings(record.first("M").removesuffix(".").split(";"))
        yield Citation(
            record.first("U") or source.made_up_id(number),
            record.first("T"),
            TRUNCATION_NOTE.sub("", record.first("W")),
            origin[1] if origin else "",
            date=datetime.date(1900 + int(origin[2]), int(origin[3]), 1) if origin else None,
            heading_uis=uis,
            heading_names=names,
            line=record.line,
        )


def _records(source: Source) -> Iterator[TaggedRecord]:
    record = None
    for number, line in source.lines():
        marker = MARKER.match(line)
        if marker and marker[1]:
            if record:
                yield record
            record = TaggedRecord(source, number)
        elif record and marker:
            record.add(marker[2], "")
        elif record:
            record.add(None, line.strip())
    if record:
        yield record
