"""Reads PubMed XML: baseline, update and efetch files, in today's layout and the old one."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import IO

from metaindex.formats.citations.indexing import OWN_ID_NOTE
from metaindex.formats.citations.record import (
    AUTOMATED,
    CURATED,
    HUMAN,
    Citation,
    Original,
    in_medline_form,
    is_pmid,
)
from metaindex.formats.io.xml import Element, iter_records, line_of, text_of

ROOTS = ("PubmedArticleSet", "MedlineCitationSet", "PubmedArticle", "MedlineCitation")
RECORDS = ("PubmedArticle", "PubmedBookArticle", "MedlineCitation", "DeleteCitation")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBERS = {month: number for number, month in enumerate(MONTHS, 1)}
YEAR = re.compile(r"[12]\d{3}")
TRUNCATION_NOTE = re.compile(r"\s*\(ABSTRACT TRUNCATED( AT \d+ WORDS)?\)$")
EMPTY_TITLES = ("", "[Not Available].", "[Not Available]")
EMPTY_LABELS = ("", "UNLABELLED")
INDEXING_METHODS = {"": HUMAN, "manual": HUMAN, "curated": CURATED}


def read_pubmed(stream: IO[bytes], name: str, originals: bool = False) -> Iterator[Citation]:
    """Yields records in file order. Raises InputError, perhaps late, if the file is damaged."""
    readers: dict[object, Callable[[Element], Citation]] = {
        "PubmedArticle": _article,
        "MedlineCitation": _citation,
        "PubmedBookArticle": _book,
    }
    for record in iter_records(stream, name, ROOTS, RECORDS):
        tag = record.tag
        if tag == "DeleteCitation":
            for pmid in record.iterchildren("PMID"):
                yield _identified(pmid, pmid)._replace(deleted=True)
        else:
            read = readers[tag]
            yield _with_original(read(record), record) if originals else read(record)


def _with_original(citation: Citation, record: Element) -> Citation:
    def first(*paths: str) -> str:
        return next(filter(None, (text_of(record.find(path)) for path in paths)), "")

    # Editors have a list of the same name.
    lists = (each for each in record.iter("AuthorList") if each.get("Type") != "editors")
    authors = [
        ", ".join(map(text_of, author.iterchildren("LastName", "ForeName", "CollectiveName")))
        for author in next(lists, [])
        if author.get("ValidYN") != "N"
    ]
    start, end = first(".//Pagination/StartPage"), first(".//Pagination/EndPage")
    original = Original(
        "CHAP" if record.tag == "PubmedBookArticle" else "JOUR",
        authors,
        first(".//JournalIssue/Volume"),
        first(".//JournalIssue/Issue"),
        first(".//Pagination/MedlinePgn") or f"{start}-{end}".strip("-"),
        citation.keywords or (),
    )
    # The works that a record cites have ids too, deeper down.
    doi = first("*/ArticleIdList/ArticleId[@IdType='doi']", ".//ELocationID[@EIdType='doi']")
    return citation._replace(doi=doi, original=original)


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
    return Citation(number, version=int(version), line=line, declares_pmid=is_pmid(number))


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
    abstract, labels = _abstract(article.get("Abstract"))
    if not abstract and "OtherAbstract" in parts:
        others = record.iterchildren("OtherAbstract")
        english = (other for other in others if other.get("Language", "eng") == "eng")
        abstract, labels = _abstract(next(english, None))
    uis, names, medline_headings = _headings(parts.get("MeshHeadingList"))
    types = _texts(article.get("PublicationTypeList"), "PublicationType")
    chemicals = _texts(parts.get("ChemicalList"), "NameOfSubstance")
    concepts = _texts(parts.get("SupplMeshList"), "SupplMeshName")
    if medline_headings and types:
        # NLM leaves an empty list out, so in a whole record a missing list means none.
        chemicals, concepts = chemicals or [], concepts or []
    published = _children(journal.get("JournalIssue")).get("PubDate")
    return Citation(
        identity.pmid,
        title,
        abstract,
        text_of(journal.get("Title")),
        text_of(next(parts["Article"].iter("Affiliation"), None)),
        _date(parts.get("DateCompleted")) or _date(published),
        record.get("Status", ""),
        INDEXING_METHODS.get(record.get("IndexingMethod", "").lower(), AUTOMATED),
        uis,
        names,
        identity.version,
        identity.line,
        declares_pmid=identity.declares_pmid and text_of(parts.get("GeneralNote")) != OWN_ID_NOTE,
        medline_headings=medline_headings,
        publication_types=types,
        chemicals=chemicals,
        supplementary_concepts=concepts,
        keywords=_author_keywords(record) if "KeywordList" in parts else None,
        section_labels=labels,
        language=_language(parts["Article"]) if "Language" in article else None,
        year=_year(published),
    )


def _book(record: Element) -> Citation:
    parts = _children(record.find("BookDocument"))
    book = _children(parts.get("Book"))
    abstract, labels = _abstract(parts.get("Abstract"))
    return _identified(parts.get("PMID"), record)._replace(
        title=text_of(parts.get("ArticleTitle")) or text_of(book.get("BookTitle")),
        abstract=abstract,
        date=_date(book.get("PubDate")),
        section_labels=labels,
        language=text_of(parts.get("Language")) or None,
        year=_year(book.get("PubDate")),
    )


def _abstract(abstract: Element | None) -> tuple[str, list[str] | None]:
    """The text, and the labels of its sections."""
    if abstract is None:
        return "", None
    sections, labels = [], []
    for section in abstract:
        if section.tag == "AbstractText" and (text := text_of(section)):
            # Labels go inline, as PubMed's text exports have them, so both read the same.
            label = section.get("Label", "")
            if label not in EMPTY_LABELS:
                labels.append(label)
                text = f"{label}: {text}"
            sections.append(text)
    joined = " ".join(sections)
    if joined.endswith(("WORDS)", "TRUNCATED)")):
        joined = TRUNCATION_NOTE.sub("", joined)
    return joined, labels


def _headings(heading_list: Element | None) -> tuple[list[str], list[str], list[str] | None]:
    """UIs, names, and the headings in MEDLINE's form."""
    if heading_list is None:
        return [], [], None
    # Keyed by name, since a descriptor may repeat and old files have no UI.
    found: dict[str, str] = {}
    written: list[str] = []
    for element in heading_list.iter("DescriptorName", "QualifierName"):
        name = (element.text or "").strip()
        starred = f"*{name}" if element.get("MajorTopicYN") == "Y" else name
        if element.tag == "DescriptorName":
            found[name] = element.get("UI", "")
            written.append(starred)
        elif written:
            written[-1] += f"/{starred}"
    return list(found.values()), list(found), in_medline_form(written)


def _texts(parent: Element | None, tag: str) -> list[str] | None:
    if parent is None:
        return None
    return [text.strip() for element in parent.iter(tag) if (text := element.text)]


def _author_keywords(record: Element) -> list[str]:
    # Lists of other owners, such as NASA and KIE, were written by indexers.
    own = (each for each in record.iterchildren("KeywordList") if each.get("Owner") == "NOTNLM")
    return [text for each in own for keyword in each if (text := text_of(keyword))]


def _language(article: Element) -> str | None:
    """The first, where an article is in several."""
    return text_of(next(article.iterchildren("Language"))) or None


def _year(published: Element | None) -> int | None:
    """Year or MedlineDate comes first in a PubDate."""
    year = None if published is None or not len(published) else YEAR.search(published[0].text or "")
    return int(year[0]) if year else None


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
