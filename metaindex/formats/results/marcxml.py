"""Writes suggestions as MARC 21 bibliographic records, in MARCXML.

Each subject field is linked to an 883 field, which says that a machine made it and how surely.
"""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from pymarc import Field, Indicators, Record, Subfield, XMLWriter

from metaindex.formats.citations.indexing import PROGRAM
from metaindex.formats.citations.record import Original
from metaindex.formats.results.medline import in_name_order, indexer_note, printable, records_among
from metaindex.formats.results.suggestions import Suggestion, rounded

# A new, abbreviated record of an article, in Unicode.
LEADER = "00000nab a22000003  4500"
MESH_URI = "https://id.nlm.nih.gov/mesh/"
# A subject field's tag, indicators, subfields and score.
Subject = tuple[str, str, dict[str, str], float]


def write_marcxml(suggestions: Iterable[Suggestion], out: BinaryIO) -> None:
    writer = XMLWriter(out)
    for suggestion in records_among(suggestions):
        writer.write(_record(suggestion))
    writer.close(close_fh=False)


def _record(suggestion: Suggestion) -> Record:
    citation = suggestion.citation
    authors = (citation.original or Original()).authors
    record = Record(leader=LEADER, force_utf8=True)
    record.add_field(Field("001", data=printable(citation.pmid)))

    def add(tag: str, indicators: str, subfields: dict[str, str]) -> None:
        if all(subfields.values()):
            own = [Subfield(code, printable(text)) for code, text in subfields.items()]
            record.add_ordered_field(Field(tag, Indicators(*indicators), own))

    add("024", "7 ", {"a": citation.doi, "2": "doi"})
    add("035", "  ", {"a": f"(PMID){citation.pmid}" if citation.declares_pmid else ""})
    add("041", "  ", {"a": citation.language or ""})
    for at, author in enumerate(authors):
        add("700" if at else "100", "1 ", {"a": author})
    add("245", "10" if authors else "00", {"a": citation.title or "[No title]"})
    add("264", " 1", {"c": str(citation.year or "")})
    add("500", "  ", {"a": indexer_note(suggestion)})
    add("500", "  ", {"a": suggestion.flag_note})
    add("520", "3 ", {"a": citation.abstract})
    for keyword in citation.keywords or ():
        add("653", "  ", {"a": keyword})
    add("773", "0 ", {"t": citation.journal})
    for number, (tag, indicators, subfields, score) in enumerate(_subjects(suggestion), 1):
        link = {"8": f"{number}\\p"}
        add(tag, indicators, link | subfields)
        # Partly, or fully, made by a machine.
        add(
            "883",
            "1 " if suggestion.is_reviewed else "0 ",
            link | {"a": PROGRAM, "c": str(rounded(score))},
        )
    return record


def _subjects(suggestion: Suggestion) -> Iterator[Subject]:
    """A first indicator of 1 marks a major topic, and a second of 2 says that the term is MeSH."""

    def level(is_major: bool | None) -> str:
        return " 2" if is_major is None else "12" if is_major else "22"

    for heading in in_name_order(suggestion):
        if not heading.subheadings:
            own = {"a": heading.name, "0": MESH_URI + heading.ui}
            yield "650", level(heading.major), own, heading.score
        for term in heading.subheadings or ():
            own = {"a": heading.name, "x": term.name, "0": MESH_URI + heading.ui + term.ui}
            yield "650", level(None if heading.major is None else term.major), own, term.score
    for tag, terms in (
        ("650", suggestion.supplementary_concepts),
        ("655", suggestion.publication_types),
    ):
        for term in terms or ():
            yield tag, " 2", {"a": term.name, "0": MESH_URI + term.ui}, term.score
