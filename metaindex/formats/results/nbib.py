"""Writes suggestions in PubMed's text format, which reference managers import as .nbib."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import TextIO

from metaindex.formats.citations.record import Original
from metaindex.formats.results.medline import in_name_order, notes_on, printable, records_among
from metaindex.formats.results.suggestions import CHEMICAL, Suggestion

CONCEPT_TAGS = {"Protocol": "PS", "Organism": "OS"}
# Lines are broken only at spaces, since readers put one back.
WRAPPER = textwrap.TextWrapper(88, break_long_words=False, break_on_hyphens=False)
WRAPPED_TAGS = ("TI", "AB")


def write_nbib(suggestions: Iterable[Suggestion], out: TextIO) -> None:
    for suggestion in records_among(suggestions):
        lines = []
        for tag, text in _fields(suggestion):
            if text := " ".join(printable(text).split()):
                text = "\n      ".join(WRAPPER.wrap(text)) if tag in WRAPPED_TAGS else text
                lines.append(f"{tag:4}- {text}\n")
        out.write("".join(lines) + "\n")


def _fields(suggestion: Suggestion) -> Iterator[tuple[str, str]]:
    citation = suggestion.citation
    original = citation.original or Original()
    yield from {
        # Readers take a space here for a line that has lost its tag.
        "PMID": "_".join(citation.pmid.split()),
        "OWN": "NOTNLM",
        "VI": original.volume,
        "IP": original.issue,
        "DP": str(citation.year or ""),
        "TI": citation.title,
        "PG": original.pages,
        "AB": citation.abstract,
    }.items()
    yield from (("FAU", author) for author in original.authors)
    yield from (("AD", citation.affiliation), ("LA", citation.language or ""))
    yield from (("PT", term.name) for term in suggestion.publication_types or ())
    yield "JT", citation.journal
    for concept in suggestion.supplementary_concepts or ():
        if concept.kind == CHEMICAL:
            yield "RN", f"0 ({concept.name})"
        else:
            yield CONCEPT_TAGS.get(concept.kind, "RS"), concept.name
    yield from (("MH", heading.medline) for heading in in_name_order(suggestion))
    if citation.keywords:
        yield "OTO", "NOTNLM"
        yield from (("OT", keyword) for keyword in citation.keywords)
    yield from (("GN", note) for note in notes_on(suggestion))
    yield "AID", citation.doi and f"{citation.doi} [doi]"
