"""Writes RIS, with the headings added as keywords."""

import re
from collections.abc import Iterable
from typing import TextIO

from metaindex.formats.citations.indexing import ADDED_NOTE, PROGRAM, REVIEWED_NOTE
from metaindex.formats.citations.record import Citation, Original
from metaindex.formats.io.values import as_headings, one_line
from metaindex.formats.results.suggestions import Suggestion

KEYWORDS = re.compile(r"\nKW  ?- (.*(?:\n(?![A-Z][A-Z0-9]  ?-).*)*)")
PAGE_RANGE = re.compile(r"(\w+) ?[-\u2013]+ ?(\w+)")


def write_ris(suggestions: Iterable[Suggestion], out: TextIO) -> None:
    """A note lists the added keywords, so that nobody takes them for an indexer's work."""
    for suggestion in suggestions:
        citation, headings, _, _, types, concepts, *_ = suggestion
        original = citation.original or Original()
        text = original.ris.rstrip("\n") or _new_record(citation, original)
        if suggestion.is_reviewed:
            text = _without_headings(text, citation)
        present = _present_keywords(text)
        added = [heading.medline for heading in headings if heading.name.lower() not in present]
        terms = (*(concepts or ()), *(types or ()))
        added += [term.name for term in terms if term.name.lower() not in present]
        lines = [text, *(f"KW  - {name}" for name in added)]
        if suggestion.flag:
            lines.append(f"N1  - {suggestion.flag_note}")
        if suggestion.is_reviewed:
            lines.append(f"N1  - {REVIEWED_NOTE}")
        elif added:
            lines.append(f"N1  - {ADDED_NOTE}{'; '.join(added)}")
        if citation.problem:
            lines.append(f"N1  - Not indexed by {PROGRAM}: {one_line(citation.problem)}")
        out.write("\n".join([*lines, "ER  - \n\n"]).replace("\n", "\r\n"))


def _present_keywords(text: str) -> set[str]:
    return _names(re.split(r"[;\n]", "\n".join(KEYWORDS.findall(text))))


def _names(keywords: list[str]) -> set[str]:
    return {name.lower() for name in as_headings(keywords)[1]}


def _without_headings(text: str, citation: Citation) -> str:
    own = {name.lower() for name in citation.heading_names}

    def others(field: re.Match[str]) -> str:
        keywords = filter(None, map(str.strip, re.split(r"[;\n]", field[1])))
        return "".join(f"\nKW  - {each}" for each in keywords if not _names([each]) & own)

    return KEYWORDS.sub(others, text) if own else text


def _new_record(citation: Citation, original: Original) -> str:
    pmid = citation.pmid if citation.declares_pmid else ""
    first_page, last_page = _pages(original.pages)
    keywords = [*(citation.medline_headings or citation.heading_names), *original.keywords]
    fields = [
        ("TY", original.kind),
        ("ID", citation.pmid),
        ("TI", citation.title),
        *(("AU", name) for name in original.authors),
        ("PY", str(citation.year or "")),
        ("T2", citation.journal),
        ("VL", original.volume),
        ("IS", original.issue),
        ("SP", first_page),
        ("EP", last_page),
        ("DO", citation.doi),
        # EndNote keeps a PMID as the accession number, and Zotero in Extra, which it fills from M2.
        ("AN", pmid),
        ("DB", pmid and "PubMed"),
        ("M2", pmid and f"PMID: {pmid}"),
        ("UR", pmid and f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/"),
        # Both keep this even where they drop notes.
        ("DP", PROGRAM),
        ("LA", citation.language),
        ("AB", citation.abstract),
        ("AD", citation.affiliation),
        *(("KW", keyword) for keyword in dict.fromkeys(keywords)),
    ]
    return "\n".join(f"{tag}  - {one_line(value)}" for tag, value in fields if value)


def _pages(pages: str) -> tuple[str, str]:
    if not (found := PAGE_RANGE.fullmatch(pages)):
        return pages, ""
    first, last = found.groups()
    # MEDLINE writes 479-88.
    return first, first[: -len(last)] + last if last.isdecimal() else last
