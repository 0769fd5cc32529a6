"""Reads PubMed's text export, also called MEDLINE format or .nbib."""

import re
from collections.abc import Iterator

from metaindex.formats.citations.pubmed import EMPTY_TITLES, TRUNCATION_NOTE
from metaindex.formats.citations.record import Citation
from metaindex.formats.citations.tagged import TaggedRecord
from metaindex.formats.io.source import Source
from metaindex.formats.io.values import as_date, as_headings

# A word processor may have swapped in no-break spaces and a longer dash.
TAG = re.compile(r"([A-Z]{4}|[A-Z]{3}\s|[A-Z]{2}\s\s)[-\u2013](?:\s|$)")


def read_nbib(source: Source) -> Iterator[Citation]:
    for number, record in enumerate(_records(source), 1):
        title = record.first("TI", "BTI")
        abstract = " ".join(record.all("AB"))
        if not abstract and record.first("OABL") in ("", "eng"):
            abstract = record.first("OAB")
        uis, names = as_headings(record.all("MH"))
        if " " in (pmid := record.first("PMID")):
            problem = "the line after the PMID has no tag"
            yield Citation(pmid.split()[0], line=record.line, problem=problem)
            continue
        yield Citation(
            pmid or source.made_up_id(number),
            record.first("TT") if title in EMPTY_TITLES else title,
            TRUNCATION_NOTE.sub("", abstract) if abstract.endswith(")") else abstract,
            record.first("JT", "TA"),
            record.first("AD"),
            as_date(record.first("DCOM", "DP")),
            record.first("STAT"),
            heading_uis=uis,
            heading_names=names,
            line=record.line,
            declares_pmid=bool(pmid),
        )


def _records(source: Source) -> Iterator[TaggedRecord]:
    record = None
    lines_in_a_row = 0
    for number, line in source.lines():
        if line == "\n":
            # A file whose line ends were converted twice has an empty line after every line.
            if record and lines_in_a_row > 1:
                yield record
                record = None
            lines_in_a_row = 0
            continue
        lines_in_a_row += 1
        if tagged := TAG.match(line):
            tag = tagged[1].rstrip()
            if record and tag == "PMID" and tag in record.fields:
                yield record
                record = None
            record = record or TaggedRecord(source, number)
            record.add(tag, line[6:].strip())
        elif record:
            record.add(None, line.strip())
        elif line.startswith("      ") and line.strip():
            raise source.error(number, "an empty line above this one splits a field in two")
    if record:
        yield record
