"""Reads RIS, and writes it with headings added as keywords."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from metaindex.formats.citations.record import Citation
from metaindex.formats.citations.tagged import TaggedRecord
from metaindex.formats.io.source import Source
from metaindex.formats.io.values import as_date, as_headings, one_line
from metaindex.formats.results.suggestions import Suggestion

# A word processor may have swapped in no-break spaces and a longer dash.
TAG = re.compile(r"([A-Z][A-Z0-9])(\s\s?)[-\u2013](?:\s|$)")
FROM_MEDLINE = re.compile(r"pubmed|medline|^nlm$", re.IGNORECASE)
PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")
# Indexers give these, and authors hardly ever.
SIGNS_OF_INDEXING = frozenset(["Humans", "Animals"])
NOTE = "MeSH headings suggested by metaindex: "
ADDED_HEADINGS = re.compile(rf"^N1  - {NOTE}(.*)$", re.MULTILINE)
CUT_OFF = "the file ends before the record's ER line"


def read_ris(source: Source) -> Iterator[Citation]:
    for number, (record, text, problem) in enumerate(_records(source), 1):
        from_medline = any(map(FROM_MEDLINE.search, record.all("DB") + record.all("DP")))
        pmid = _pmid(record, from_medline)
        identifier = pmid or record.first("ID", "AN", "DO") or source.made_up_id(number)
        if problem:
            yield Citation(identifier, line=record.line, problem=problem, ris=text)
            continue
        uis, names = as_headings(_mesh_keywords(record, text) if from_medline else ())
        yield Citation(
            identifier,
            record.first("TI", "T1", "CT", "BT"),
            " ".join(record.all("AB") or record.all("N2")).strip(),
            record.first("JF", "T2", "JO", "JA", "J2"),
            record.first("AD"),
            as_date(record.first("DA")) or as_date(record.first("PY", "Y1")),
            heading_uis=uis,
            heading_names=names,
            line=record.line,
            declares_pmid=bool(pmid),
            doi=record.first("DO"),
            ris=text,
        )


def _records(source: Source) -> Iterator[tuple[TaggedRecord, str, str | None]]:
    """Each record, its text without the ER line, and any problem."""
    record, lines, gap = None, list[str](), ""
    for number, line in source.lines():
        tagged = TAG.match(line)
        # Some programs put one space before the dash. In other files that is wrapped text.
        is_tag = tagged and (not record or tagged[1] in ("TY", "ER") or len(tagged[2]) >= len(gap))
        tag = tagged[1] if tagged and is_tag else None
        if record and tag in ("TY", "ER"):
            yield record, "".join(lines), None
            record = None
        if not record and tagged and tag != "ER":
            record, lines, gap = TaggedRecord(source, number), [], tagged[2]
        if record:
            record.add(tag, line[tagged.end() :].strip() if tagged and tag else line.strip())
            lines.append(line)
    if record:
        yield record, "".join(lines), CUT_OFF


def _pmid(record: TaggedRecord, from_medline: bool) -> str:
    if from_medline and (accession := record.first("AN")).isdecimal():
        return accession
    link = None if "ID" in record.fields else PUBMED_LINK.search(" ".join(record.all("UR")))
    return link[1] if link else ""


def _keywords(record: TaggedRecord) -> list[str]:
    # EndNote puts one keyword on each line under a single tag.
    lines = (line for field in record.fields.get("KW", ()) for line in field)
    return [keyword for line in lines for part in line.split(";") if (keyword := part.strip())]


def _mesh_keywords(record: TaggedRecord, text: str) -> list[str]:
    """Exports mix MeSH with authors' keywords, which are all that an unindexed record has."""
    ours = {name for names in ADDED_HEADINGS.findall(text) for name in names.strip().split("; ")}
    keywords = [word for word in _keywords(record) if word not in ours]
    if not any("*" in word or word.rstrip("/") in SIGNS_OF_INDEXING for word in keywords):
        return []
    return [word for word in keywords if not word.islower()]


def write_ris(suggestions: Iterable[Suggestion], out: TextIO) -> None:
    """A note lists the added keywords, so that nobody takes them for an indexer's work."""
    for citation, headings, *_ in suggestions:
        text = citation.ris.rstrip("\n") if citation.ris else _new_record(citation)
        present = _present_keywords(text)
        added = [heading.name for heading in headings if heading.name.lower() not in present]
        lines = [text, *(f"KW  - {name}" for name in added)]
        if added:
            lines.append(f"N1  - {NOTE}{'; '.join(added)}")
        if citation.problem:
            lines.append(f"N1  - Not indexed by metaindex: {one_line(citation.problem)}")
        out.write("\n".join([*lines, "ER  - \n\n"]).replace("\n", "\r\n"))


def _present_keywords(text: str) -> set[str]:
    fields = re.findall(r"^KW  ?- (.*(?:\n(?![A-Z][A-Z0-9]  ?-).*)*)", text, re.MULTILINE)
    _, names = as_headings(re.split(r"[;\n]", "\n".join(fields)))
    return {name.lower() for name in names}


def _new_record(citation: Citation) -> str:
    # No year: a citation's date may be that of its indexing.
    fields = [
        ("TY", "JOUR"),
        ("ID", citation.pmid),
        ("TI", citation.title),
        ("AB", citation.abstract),
        ("T2", citation.journal),
        ("AD", citation.affiliation),
        *(("KW", name) for name in citation.heading_names),
    ]
    return "\n".join(f"{tag}  - {one_line(value)}" for tag, value in fields if value)
