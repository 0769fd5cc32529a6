"""Subheadings, stars, types, substances and the authors' own fields, as each format gives them."""

import io

import pytest

from metaindex.formats.citations.inputs import read_files
from metaindex.formats.citations.pubmed import read_pubmed
from metaindex.formats.citations.record import to_batch

XML = """<PubmedArticleSet><PubmedArticle><MedlineCitation Status="MEDLINE"><PMID>7</PMID>
<DateCompleted><Year>2004</Year><Month>02</Month><Day>03</Day></DateCompleted><Article>
<Journal><JournalIssue><PubDate><MedlineDate>Winter 2002-2003</MedlineDate></PubDate></JournalIssue>
</Journal><ArticleTitle>Zorbamide for wheeze.</ArticleTitle><Abstract>
<AbstractText Label="AIMS">To try it.</AbstractText>
<AbstractText Label="MAIN RESULTS">It worked.</AbstractText></Abstract>
<Language>fre</Language><Language>eng</Language>{types}</Article>{substances}
<MeshHeadingList>{headings}</MeshHeadingList>
<KeywordList Owner="NOTNLM"><Keyword>night <i>cough</i></Keyword></KeywordList>
<KeywordList Owner="KIE"><Keyword>An indexer's word</Keyword></KeywordList>
</MedlineCitation></PubmedArticle></PubmedArticleSet>"""
WHOLE = {
    "types": "<PublicationTypeList><PublicationType>Review</PublicationType></PublicationTypeList>",
    "substances": """<ChemicalList><Chemical><RegistryNumber>0</RegistryNumber>
        <NameOfSubstance>2-(oxo)zorbamide</NameOfSubstance></Chemical></ChemicalList>
        <SupplMeshList><SupplMeshName Type="Disease">Zorb syndrome</SupplMeshName>
        </SupplMeshList>""",
    "headings": """<MeshHeading><DescriptorName MajorTopicYN="N">Asthma</DescriptorName>
        <QualifierName MajorTopicYN="Y">drug therapy</QualifierName>
        <QualifierName>prevention &amp; control</QualifierName></MeshHeading>
        <MeshHeading><DescriptorName MajorTopicYN="Y">Lung</DescriptorName></MeshHeading>
        <MeshHeading><DescriptorName AutoHM="Y">Humans</DescriptorName></MeshHeading>""",
}
NBIB = """PMID- 7
DCOM- 20040203
DP  - Winter 2002-2003
TI  - Zorbamide for wheeze.
AB  - AIMS: To try it. MAIN RESULTS: It worked.
LA  - fre
LA  - eng
PT  - Review
RN  - 0 (2-(oxo)zorbamide)
RS  - Zorb syndrome
MH  - Asthma/*drug therapy/prevention &
      control
MH  - *Lung
MH  - Humans
OTO - NOTNLM
OT  - night cough
"""
EXPECTED = {
    "heading_names": ["Asthma", "Lung", "Humans"],
    "medline_headings": ["Asthma/*drug therapy/prevention & control", "*Lung", "Humans"],
    "publication_types": ["Review"],
    "chemicals": ["2-(oxo)zorbamide"],
    "supplementary_concepts": ["Zorb syndrome"],
    "keywords": ["night cough"],
    "section_labels": ["AIMS", "MAIN RESULTS"],
    "language": "fre",
    "year": 2002,
}


def from_xml(**changes):
    (citation,) = read_pubmed(io.BytesIO(XML.format(**WHOLE | changes).encode()), "a.xml")
    return citation


@pytest.mark.parametrize(("name", "text"), [("a.xml", XML.format(**WHOLE)), ("a.nbib", NBIB)])
def test_a_whole_record_reads_the_same_from_xml_and_text(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    batch = to_batch(read_files([tmp_path / name]))
    assert batch.select(list(EXPECTED)).to_pylist() == [EXPECTED]


def test_main_headings_alone_leave_the_rest_unlabelled():
    plain = "<MeshHeading><DescriptorName>Asthma</DescriptorName></MeshHeading>"
    citation = from_xml(headings=plain, types="", substances="")
    assert citation.heading_names == ["Asthma"]
    assert citation.medline_headings is citation.publication_types is citation.chemicals is None


def test_only_a_whole_record_says_that_it_has_no_substances():
    assert from_xml(substances="").chemicals == []
    assert from_xml(substances="", types="").chemicals is None
