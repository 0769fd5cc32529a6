"""Reads PubMed XML: baseline, update and efetch files, in today's layout and the old one."""

import re
from collections.abc import Iterator
from datetime import date
from typing import IO

from metaindex.formats.citations.record import AUTOMATED, CURATED, HUMAN, Citation
from metaindex.formats.io.xml import Element, iter_records, line_of, text_of

ROOTS = ("PubmedArticleSet", "MedlineCitationSet", "PubmedArticle", "MedlineCitation")
RECORDS = ("PubmedArticle", "PubmedBookArticle", "MedlineCitation", "DeleteCitation")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBERS = {month: number for number, month in enumerate(MONTHS, 1)}
YEAR = re.compile(r"[12]\d{3}")
TRUNCATION_NOTE = re.compile(r"\s*\(ABSTRACT TRUNCATED( AT \d+ WORDS)?\)$")
EMPTY_TITLES = ("", "[Not Available].", "[Not Available]")
EMPTY_LABELS = (None, "", "UNLABELLED")
INDEXING_METHODS = {"": HUMAN, "manual": HUMAN, "curated": CURATED}


def read_pubmed(stream: IO[bytes], name: str) -> Iterator[Citation]:
    """Yields records in file order. Raises InputError, perhaps late, if the file is damaged."""
    for record in iter_records(stream, name, ROOTS, RECORDS):
        tag = record.tag
        if tag == "PubmedArticle":
            yield _article(record)
        elif tag == "MedlineCitation":
            yield _citation(record)
        elif tag == "DeleteCitation":
            for pmid in record.iterchildren("PMID"):
                yield _identified(pmid, pmid)._replace(deleted=True)
        else:
            yield _book(record)


def _article(record: Element) -> Citation:
    for child in record:
        if child.tag == "MedlineCitation":
            return _citation(child)
    return Citation("", line=line_of(record), problem="the PubmedArticle has no MedlineCitation")


def _children(element: Element | None) -> dict[object, Element]:
    # Direct children only: PMID, AbstractText and others recur deeper, with other meanings.
    return {} if element is None else {child.tag: child for child in element}


def _identified(pmid: Element | None, record: Element) -> Citation:
    line = line_of(record)
    number = "" if pmid is None else (pmid.text or "").strip()
    if pmid is None or not number:
        return Citation("", line=line, problem="the record has no PMID")
    version = pmid.get("Version", "1").strip()
    if not version.isdecimal() or len(version) > 6:
        return Citation(number, line=line, problem=f"the PMID version {version!r} is not valid")
    return Citation(number, version=int(version), line=line, declares_pmid=True)


def _citation(record: Element) -> Citation:
    parts = _children(record)
    identity = _identified(parts.get("PMID"), record)
    if identity.problem:
        return identity
    if "Article" not in parts:
        return identity._replace(problem="the record has no Article")
    article = _children(parts["Article"])
    journal = _children(article.get("Journal"))
    title = text_of(article.get("ArticleTitle"))
    if title in EMPTY_TITLES:
        title = text_of(article.get("VernacularTitle"))
    abstract = _abstract(article.get("Abstract"))
    if not abstract and "OtherAbstract" in parts:
        others = record.iterchildren("OtherAbstract")
        abstract = _abstract(next((o for o in others if o.get("Language", "eng") == "eng"), None))
    uis, names = _headings(parts.get("MeshHeadingList"))
    return Citation(
        identity.pmid,
        title,
        abstract,
        text_of(journal.get("Title")),
        text_of(next(parts["Article"].iter("Affiliation"), None)),
        _date(parts.get("DateCompleted"))
        or _date(_children(journal.get("JournalIssue")).get("PubDate")),
        record.get("Status", ""),
        INDEXING_METHODS.get(record.get("IndexingMethod", "").lower(), AUTOMATED),
        uis,
        names,
        identity.version,
        identity.line,
        declares_pmid=True,
    )


def _book(record: Element) -> Citation:
    parts = _children(record.find("BookDocument"))
    book = _children(parts.get("Book"))
    return _identified(parts.get("PMID"), record)._replace(
        title=text_of(parts.get("ArticleTitle")) or text_of(book.get("BookTitle")),
        abstract=_abstract(parts.get("Abstract")),
        date=_date(book.get("PubDate")),
    )


def _abstract(abstract: Element | None) -> str:
    if abstract is None:
        return ""
    sections = []
    for section in abstract:
        if section.tag == "AbstractText" and (text := text_of(section)):
            # Labels go inline, as PubMed's text exports have them, so both read the same.
            label = section.get("Label")
            sections.append(text if label in EMPTY_LABELS else f"{label}: {text}")
    joined = " ".join(sections)
    return TRUNCATION_NOTE.sub("", joined) if joined.endswith(("WORDS)", "TRUNCATED)")) else joined


def _headings(heading_list: Element | None) -> tuple[list[str], list[str]]:
    if heading_list is None:
        return [], []
    # Keyed by name, since a descriptor may repeat and old files have no UI.
    found = {
        (descriptor.text or "").strip(): descriptor.get("UI", "")
        for descriptor in heading_list.iter("DescriptorName")
    }
    return list(found.values()), list(found)


def _date(element: Element | None) -> date | None:
    if element is None:
        return None
    parts = {child.tag: child.text or "" for child in element}
    try:
        month = parts.get("Month", "1")
        number = MONTH_NUMBERS.get(month[:3].lower()) or int(month)
        return date(int(parts["Year"]), number, int(parts.get("Day", "1")))
    except (KeyError, ValueError, OverflowError):
        year = YEAR.search(parts.get("Year") or parts.get("MedlineDate", ""))
        return date(int(year[0]), 1, 1) if year else None
