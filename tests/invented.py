"""Writes invented records in NLM's layouts."""

import gzip
from xml.sax.saxutils import escape, quoteattr

from metaindex.formats.citations.record import HUMAN


def pubmed_xml(citations):
    """PubMed XML for Citation records. Deleted ones go last, in one block, as NLM has them."""
    citations = list(citations)
    records = "".join(_article(citation) for citation in citations if not citation.deleted)
    if deleted := "".join(_pmid(citation) for citation in citations if citation.deleted):
        records += f"<DeleteCitation>{deleted}</DeleteCitation>\n"
    head = '<?xml version="1.0" encoding="utf-8"?>\n'
    return f"{head}<PubmedArticleSet>\n{records}</PubmedArticleSet>\n".encode()


def write_pubmed(path, citations):
    """Gzips the file if its name ends in .gz, and returns the path."""
    return _write(path, pubmed_xml(citations))


def write_mesh(path, descriptors):
    """Descriptor XML from (UI, name), (UI, name, terms) or (UI, name, terms, tree numbers)."""
    records = "".join(_descriptor(*descriptor) for descriptor in descriptors)
    return _write(path, f"<DescriptorRecordSet>\n{records}</DescriptorRecordSet>\n".encode())


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, 1, mtime=0) if path.suffix == ".gz" else content)
    return path


def _within(tags, text):
    """Nests text in a path of tags; nothing if there is no text."""
    if not text:
        return ""
    names = tags.split("/")
    return "".join([*(f"<{n}>" for n in names), escape(text), *(f"</{n}>" for n in names[::-1])])


def _pmid(citation):
    return f'<PMID Version="{citation.version}">{escape(citation.pmid)}</PMID>'


def _article(citation):
    attributes = f"Status={quoteattr(citation.status or 'MEDLINE')}"
    if citation.indexing_method != HUMAN:
        attributes += f' IndexingMethod="{citation.indexing_method.title()}"'
    completed = ""
    if citation.date:
        parts = f"{citation.date:<Year>%Y</Year><Month>%m</Month><Day>%d</Day>}"
        completed = f"<DateCompleted>{parts}</DateCompleted>"
    uis = citation.heading_uis or [""] * len(citation.heading_names)
    headings = "".join(
        f"<MeshHeading><DescriptorName{f' UI={quoteattr(ui)}' if ui else ''}>{escape(name)}"
        "</DescriptorName></MeshHeading>"
        for ui, name in zip(uis, citation.heading_names, strict=True)
    )
    return (
        f"<PubmedArticle><MedlineCitation {attributes}>{_pmid(citation)}{completed}<Article>"
        + _within("Journal/Title", citation.journal)
        + _within("ArticleTitle", citation.title)
        + _within("Abstract/AbstractText", citation.abstract)
        + _within("AuthorList/Author/AffiliationInfo/Affiliation", citation.affiliation)
        + "</Article>"
        + (f"<MeshHeadingList>{headings}</MeshHeadingList>" if headings else "")
        + "</MedlineCitation></PubmedArticle>\n"
    )


def _descriptor(ui, name, terms=(), tree_numbers=()):
    trees = "".join(_within("TreeNumber", number) for number in tree_numbers)
    strings = "".join(_within("Term/String", term) for term in (name, *terms))
    return (
        '<DescriptorRecord DescriptorClass="1">'
        + _within("DescriptorUI", ui)
        + _within("DescriptorName/String", name)
        + (f"<TreeNumberList>{trees}</TreeNumberList>" if trees else "")
        + f"<ConceptList><Concept><TermList>{strings}</TermList></Concept></ConceptList>"
        + "</DescriptorRecord>\n"
    )
