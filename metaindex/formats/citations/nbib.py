"""Reads PubMed's text export, also called MEDLINE format or .nbib."""

import re
from collections.abc import Iterator

from metaindex.formats.citations.pubmed import EMPTY_TITLES, TRUNCATION_NOTE
from metaindex.formats.citations.record import AUTOMATED, HUMAN, Citation, in_medline_form
from metaindex.formats.citations.tagged import TaggedRecord
from metaindex.formats.io.source import Source
from metaindex.formats.io.values import YEAR, as_date, as_headings

# A word processor may have swapped in no-break spaces and a longer dash.
TAG = re.compile(r"([A-Z]{4}|[A-Z]{3}\s|[A-Z]{2}\s\s)[-\u2013](?:\s|$)")
SECTION_LABEL = re.compile(r"(?:^|[.?!)] )([A-Z][A-Z ,/&()-]{2,60}): ")
# A registry number, then the name in brackets: `EC 3.4.23.1 (Pepsin A)`.
SUBSTANCE = re.compile(r"[^(]*\((.+)\)")
# The general note (GN) that marks a record as indexed by this program.
MACHINE_NOTE = "Indexed automatically by metaindex, and not reviewed by a person."


def read_nbib(source: Source) -> Iterator[Citation]:
    for number, record in enumerate(_records(source), 1):
        title = record.first("TI", "BTI")
        abstract = " ".join(record.all("AB"))
        if not abstract and record.first("OABL") in ("", "eng"):
            abstract = record.first("OAB")
        headings = record.all("MH")
        uis, names = as_headings(headings)
        if " " in (pmid := record.first("PMID")):
            problem = "the line after the PMID has no tag"
            yield Citation(pmid.split()[0], line=record.line, problem=problem)
            continue
        medline_headings, types = in_medline_form(headings), record.all("PT") or None
        # In a whole record, a missing field means none.
        absent: list[str] | None = [] if medline_headings and types else None
        chemicals = [found[1] for found in map(SUBSTANCE.fullmatch, record.all("RN")) if found]
        concepts = [name for tag in ("PS", "RS", "OS") for name in record.all(tag)]
        # Keywords of other owners were written by indexers.
        has_own_keywords = set(record.all("OTO")) <= {"NOTNLM"}
        year = YEAR.search(record.first("DP"))
        yield Citation(
            pmid or source.made_up_id(number),
            record.first("TT") if title in EMPTY_TITLES else title,
            TRUNCATION_NOTE.sub("", abstract) if abstract.endswith(")") else abstract,
            record.first("JT", "TA"),
            record.first("AD"),
            as_date(record.first("DCOM", "DP")),
            record.first("STAT"),
            AUTOMATED if MACHINE_NOTE in record.all("GN") else HUMAN,
            heading_uis=uis,
            heading_names=names,
            line=record.line,
            declares_pmid=bool(pmid),
            medline_headings=medline_headings,
            publication_types=types,
            chemicals=chemicals or absent,
            supplementary_concepts=concepts or absent,
            keywords=(record.all("OT") or None) if has_own_keywords else [],
            section_labels=SECTION_LABEL.findall(abstract) if abstract else None,
            language=record.first("LA") or None,
            year=int(year[0]) if year else None,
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
