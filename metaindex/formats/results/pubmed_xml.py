"""Writes suggestions as PubMed XML that is valid against NLM's DTD."""

from collections.abc import Iterable
from typing import BinaryIO

from lxml import etree

from metaindex.formats.citations.record import Citation, Original
from metaindex.formats.io.xml import Element
from metaindex.formats.results.medline import in_name_order, notes_on, printable, records_among
from metaindex.formats.results.suggestions import CHEMICAL, Suggestion, Term

OPENING = b"""<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" \
"https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">
<PubmedArticleSet>
"""
# The DTD requires a type.
JOURNAL_ARTICLE = Term("D016428", "Journal Article", 0.0)


def write_pubmed_xml(suggestions: Iterable[Suggestion], out: BinaryIO) -> None:
    out.write(OPENING)
    for suggestion in records_among(suggestions):
        out.write(etree.tostring(_record(suggestion), encoding="utf-8", pretty_print=True))
    out.write(b"</PubmedArticleSet>\n")


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = etree.SubElement(parent, tag, attributes)
    element.text = printable(text) or None
    return element


def _record(suggestion: Suggestion) -> Element:
    citation, record = suggestion.citation, etree.Element("PubmedArticle")
    method = "Curated" if suggestion.is_reviewed else "Automated"
    marks = {"Status": "Completed", "Owner": "NOTNLM", "IndexingMethod": method}
    own = _add(record, "MedlineCitation", **marks)
    _add(own, "PMID", citation.pmid, Version=str(citation.version))
    types = _add(_article(own, citation), "PublicationTypeList")
    for term in suggestion.publication_types or [JOURNAL_ARTICLE]:
        _add(types, "PublicationType", term.name, UI=term.ui)
    _add(_add(own, "MedlineJournalInfo"), "MedlineTA", citation.journal)
    _add_indexing(own, suggestion)
    if citation.keywords:
        keywords = _add(own, "KeywordList", Owner="NOTNLM")
        for keyword in citation.keywords:
            _add(keywords, "Keyword", keyword)
    for note in notes_on(suggestion):
        _add(own, "GeneralNote", note)
    return record


def _article(parent: Element, citation: Citation) -> Element:
    """An element that the DTD requires is left empty where the input had nothing for it."""
    original = citation.original or Original()
    article = _add(parent, "Article", PubModel="Print")
    journal = _add(article, "Journal")
    issue = _add(journal, "JournalIssue", CitedMedium="Print")
    for tag, text in (("Volume", original.volume), ("Issue", original.issue)):
        if text:
            _add(issue, tag, text)
    _add(
        _add(issue, "PubDate"), "Year" if citation.year else "MedlineDate", str(citation.year or "")
    )
    if citation.journal:
        _add(journal, "Title", citation.journal)
    _add(article, "ArticleTitle", citation.title)
    _add(_add(article, "Pagination"), "MedlinePgn", original.pages)
    if citation.doi:
        _add(article, "ELocationID", citation.doi, EIdType="doi")
    if citation.abstract:
        _add(_add(article, "Abstract"), "AbstractText", citation.abstract)
    if original.authors:
        authors = _add(article, "AuthorList")
        for name in original.authors:
            author = _add(authors, "Author")
            last, _, first = name.partition(",")
            _add(author, "LastName", last.strip())
            if first.strip():
                _add(author, "ForeName", first.strip())
        if citation.affiliation:
            _add(_add(authors[0], "AffiliationInfo"), "Affiliation", citation.affiliation)
    _add(article, "Language", citation.language or "und")
    return article


def _add_indexing(parent: Element, suggestion: Suggestion) -> None:
    concepts = suggestion.supplementary_concepts or ()
    if chemicals := [concept for concept in concepts if concept.kind == CHEMICAL]:
        listed = _add(parent, "ChemicalList")
        for concept in chemicals:
            chemical = _add(listed, "Chemical")
            _add(chemical, "RegistryNumber", "0")
            _add(chemical, "NameOfSubstance", concept.name, UI=concept.ui)
    if others := [concept for concept in concepts if concept.kind != CHEMICAL]:
        listed = _add(parent, "SupplMeshList")
        for concept in others:
            _add(listed, "SupplMeshName", concept.name, Type=concept.kind, UI=concept.ui)
    if suggestion.headings:
        listed = _add(parent, "MeshHeadingList")
        for heading in in_name_order(suggestion):
            entry, star = _add(listed, "MeshHeading"), "NY"[heading.has_own_star]
            _add(entry, "DescriptorName", heading.name, UI=printable(heading.ui), MajorTopicYN=star)
            for term in heading.subheadings or ():
                _add(entry, "QualifierName", term.name, UI=term.ui, MajorTopicYN="NY"[term.major])
