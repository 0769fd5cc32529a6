import gzip
import io
import sysconfig
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest

from metaindex.errors import InputError
from metaindex.formats.citations.pubmed import read_pubmed
from metaindex.formats.citations.record import AUTOMATED, CURATED, HUMAN, Citation
from metaindex.formats.io import xml
from metaindex.formats.io.streams import local_files, open_bytes
from tests.invented import pubmed_xml

WHEEL_DATA = Path(sysconfig.get_path("purelib"), "data")


def read(content):
    content = content.encode() if isinstance(content, str) else content
    with open_bytes(content, "in.xml") as stream:
        return list(read_pubmed(stream, "in.xml"))


def record(article="", after="", before="", attributes="", pmid="<PMID>7</PMID>"):
    body = f"{pmid}{before}<Article>{article}</Article>{after}"
    return f"<MedlineCitation {attributes}>{body}</MedlineCitation>"


def document(*records, doctype=""):
    articles = "\n".join(f"<PubmedArticle>{inner}</PubmedArticle>" for inner in records)
    return f"{doctype}<PubmedArticleSet>\n{articles}\n</PubmedArticleSet>"


def one(*parts, **named):
    (citation,) = read(document(record(*parts, **named)))
    return citation


def many(count):
    return pubmed_xml(Citation(str(n), f"Title {n}", "Some words. " * 20) for n in range(count))


MATH = (
    '<mml:math xmlns:mml="http://www.w3.org/1998/Math/MathML">\n'
    "  <mml:mi>x</mml:mi>\n  <mml:mn>2</mml:mn>\n</mml:math>"
)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("CO<sub>2</sub> in <i>lake <b>newts</b></i>.", "CO2 in lake newts."),
        ("<i>Triturus</i> <i>fictus</i> swims", "Triturus fictus swims"),
        (f"Let {MATH} grow", "Let x 2 grow"),
        ("5&#160;mg &amp;\n\t more &lt;1", "5 mg & more <1"),
        ("a<!-- note -->b<![CDATA[ <c>]]>", "ab <c>"),
    ],
)
def test_inline_markup_keeps_all_its_text(markup, text):
    citation = one(
        f"<ArticleTitle>{markup}</ArticleTitle>"
        f"<Abstract><AbstractText>{markup}</AbstractText></Abstract>"
    )
    assert (citation.title, citation.abstract) == (text, text)


def test_structured_abstract_keeps_sections_in_order_without_copyright():
    citation = one(
        '<Abstract><AbstractText Label="AIM">One.</AbstractText>'
        '<AbstractText Label="">Two.</AbstractText><AbstractText Label="EMPTY"/>'
        '<AbstractText Label="UNLABELLED">Three.</AbstractText>'
        "<CopyrightInformation>Mine.</CopyrightInformation></Abstract>",
        "<OtherAbstract><AbstractText>Lay summary.</AbstractText></OtherAbstract>",
    )
    assert citation.abstract == "AIM: One. Two. Three."


def test_only_an_english_other_abstract_stands_in():
    french = '<OtherAbstract Language="fre"><AbstractText>Un.</AbstractText></OtherAbstract>'
    english = "<OtherAbstract><AbstractText>One.</AbstractText></OtherAbstract>"
    assert one(after=french + english).abstract == "One."
    assert one(after=french).abstract == ""


@pytest.mark.parametrize("note", ["", " AT 250 WORDS", " AT 400 WORDS"])
def test_truncation_note_is_dropped(note):
    text = f"<AbstractText>Newts swim.(ABSTRACT TRUNCATED{note})</AbstractText>"
    assert one(f"<Abstract>{text}</Abstract>").abstract == "Newts swim."


@pytest.mark.parametrize("title", ["", "[Not Available]."])
def test_vernacular_title_stands_in(title):
    titles = f"<ArticleTitle>{title}</ArticleTitle><VernacularTitle>Molche</VernacularTitle>"
    assert one(titles).title == "Molche"


def test_pmids_of_comments_and_references_are_not_the_records():
    comments = "<CommentsCorrectionsList><CommentsCorrections><PMID>8</PMID>"
    comments += "</CommentsCorrections></CommentsCorrectionsList>"
    references = "<PubmedData><ReferenceList><PMID>9</PMID></ReferenceList></PubmedData>"
    assert [c.pmid for c in read(document(record(after=comments) + references))] == ["7"]


@pytest.mark.parametrize(
    ("published", "expected"),
    [
        ("<Year>1998</Year><Month>Mar</Month><Day>04</Day>", date(1998, 3, 4)),
        ("<Year>1998</Year><Month>03</Month>", date(1998, 3, 1)),
        ("<Year>1998</Year><Season>Spring</Season>", date(1998, 1, 1)),
        ("<Year>1998</Year><Month>Feb</Month><Day>30</Day>", date(1998, 1, 1)),
        ("<MedlineDate>1998 Dec-1999 Jan</MedlineDate>", date(1998, 1, 1)),
        ("<MedlineDate>Spring 1998</MedlineDate>", date(1998, 1, 1)),
        ("<MedlineDate>undated</MedlineDate>", None),
    ],
)
def test_publication_dates(published, expected):
    journal = f"<Journal><JournalIssue><PubDate>{published}</PubDate></JournalIssue></Journal>"
    assert one(journal).date == expected
    completed = "<DateCompleted><Year>2001</Year><Month>02</Month><Day>03</Day></DateCompleted>"
    assert one(journal, before=completed).date == date(2001, 2, 3)


@pytest.mark.parametrize(
    ("value", "method"),
    [(None, HUMAN), ("Manual", HUMAN), ("Curated", CURATED), ("Automated", AUTOMATED)],
)
def test_indexing_method(value, method):
    assert one(attributes=f'IndexingMethod="{value}"' if value else "").indexing_method == method


def test_headings_are_descriptors_alone_and_once_each():
    heading = '<MeshHeading><DescriptorName UI="D1">Newts</DescriptorName>'
    heading += '<QualifierName UI="Q1">anatomy</QualifierName></MeshHeading>'
    old = "<MeshHeading><DescriptorName>Lakes</DescriptorName></MeshHeading>"
    chemical = '<ChemicalList><NameOfSubstance UI="D2">Water</NameOfSubstance></ChemicalList>'
    citation = one(after=f"{chemical}<MeshHeadingList>{heading * 2}{old}</MeshHeadingList>")
    assert (citation.heading_uis, citation.heading_names) == (["D1", ""], ["Newts", "Lakes"])


def test_old_layout_with_versions_and_deletions():
    versioned = record(pmid='<PMID Version="2">8</PMID>')
    deletions = '<DeleteCitation><PMID>5</PMID><PMID Version="3">6</PMID></DeleteCitation>'
    found = read(f"<MedlineCitationSet>{record()}{versioned}{deletions}</MedlineCitationSet>")
    assert [(c.pmid, c.version, c.deleted) for c in found] == [
        ("7", 1, False),
        ("8", 2, False),
        ("5", 1, True),
        ("6", 3, True),
    ]


def test_a_lone_record_and_an_empty_set_are_documents():
    assert [c.pmid for c in read(record())] == ["7"]
    assert [c.pmid for c in read(f"<PubmedArticle>{record()}</PubmedArticle>")] == ["7"]
    assert read("<PubmedArticleSet/>") == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_declared_encodings(encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    text = document(record("<ArticleTitle>Mölche</ArticleTitle>"), doctype=declaration)
    assert read(text.encode(encoding))[0].title == "Mölche"


@pytest.mark.parametrize("padding", [0, 70_000])
def test_bad_records_say_why_and_where(padding):
    bad = [
        record(pmid="\n"),
        record(pmid='<PMID Version="x">7</PMID>'),
        "<MedlineCitation>\n\n<PMID>7</PMID></MedlineCitation>",
        "<PubmedData>\n</PubmedData>",
    ]
    found = read(document(*bad, record(), doctype="\n" * padding))
    assert [(c.line - padding, c.problem) for c in found] == [
        (2, "the record has no PMID"),
        (4, "the PMID version 'x' is not valid"),
        (5, "the record has no Article"),
        (8, "the PubmedArticle has no MedlineCitation"),
        (10, None),
    ]


def test_every_cut_of_a_file_is_refused():
    plain = many(2).rstrip()
    for whole in (plain, gzip.compress(plain)):
        for size in range(len(whole)):
            with pytest.raises(InputError, match=r"^in\.xml"):
                read(whole[:size])


def test_a_flipped_bit_in_a_gzip_is_refused():
    damaged = bytearray(gzip.compress(many(500), 0))
    damaged[damaged.rindex(b"words")] ^= 1
    with pytest.raises(InputError, match=r"in\.xml: the compressed file is corrupt"):
        read(bytes(damaged))


@pytest.mark.parametrize("damage", [b"</Oops>", b"&undefined;", b"\x00", b"\xff\xfe"])
def test_damage_deep_in_a_file_is_refused_with_its_line(damage):
    with pytest.raises(InputError, match=r"in\.xml, line 703: the XML is cut off or corrupt"):
        read(many(1000).replace(b"Title 700", damage))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><body>Not found</body></html>", "the XML root is <html>"),
        (many(1) + many(1), "line 5: the XML is cut off or corrupt"),
        (f"<PubmedArticleSet><Set>{record()}</Set></PubmedArticleSet>", "cannot be inside <Set>"),
        (document(record("<i>" * 3000 + "</i>" * 3000)), "depth"),
        (document(record("&a;"), doctype='<!DOCTYPE x [<!ENTITY a "b">]>'), "declares entities"),
    ],
    ids=["html", "two documents", "wrapped", "deep", "entities"],
)
def test_other_documents_are_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_the_external_dtd_is_never_read(tmp_path):
    dtd = tmp_path / "broken.dtd"
    dtd.write_text("<!this would fail to parse")
    assert len(read(document(record(), doctype=f'<!DOCTYPE x SYSTEM "{dtd}">'))) == 1


def test_the_size_limit_is_on_a_record_and_not_the_file(monkeypatch):
    monkeypatch.setattr(xml, "MAX_RECORD_BYTES", 1 << 18)
    assert len(read(many(2000))) == 2000
    with pytest.raises(InputError, match="one record is over the limit"):
        read(document(record("<i>word</i>" * 50_000)))


def test_finished_records_leave_memory():
    records = xml.iter_records(io.BytesIO(many(5000)), "x", ["PubmedArticleSet"], ["PubmedArticle"])
    assert max(len(element.getparent()) for element in records) < 500


def test_folders_and_globs_leave_out_side_files(tmp_path):
    for name in ("a.xml.gz", "a.xml.gz.md5", "README.txt", ".hidden", "b.xml.gz.part"):
        (tmp_path / name).touch()
    assert local_files([tmp_path]) == local_files([tmp_path / "*"]) == [tmp_path / "a.xml.gz"]
    with pytest.raises(InputError, match="no such file"):
        local_files([tmp_path / "absent*"])


def read_file(path):
    with open_bytes(path, path.name) as stream:
        return list(read_pubmed(stream, path.name))


def test_genuine_baseline_file():
    found = read_file(WHEEL_DATA / "pubmed20n0014.xml.gz")
    indexed = [citation for citation in found if citation.heading_uis]
    assert (len(found), len(indexed)) == (30_000, 29_998)
    assert all(citation.date and not citation.problem for citation in found)


def test_genuine_update_file():
    found = read_file(WHEEL_DATA / "pubmed21n1298.xml.gz")
    pmids = [citation.pmid for citation in found if not citation.deleted]
    assert (len(pmids), len(pmids) - len(set(pmids)), len(found) - len(pmids)) == (20_788, 5, 20)
    assert sum(bool(citation.heading_uis) for citation in found) == 335


@pytest.mark.parametrize(
    "name", ["medsamp2012.xml.gz", "medline16n0902.xml.gz", "pubmed-mathml.xml"]
)
def test_genuine_samples_agree_with_the_standard_library(shared_data, name):
    path = shared_data / "formats" / name
    with open_bytes(path, name) as stream:
        expected = list(ElementTree.parse(stream).iter("MedlineCitation"))
    found = [citation for citation in read_file(path) if not citation.deleted]
    assert found
    for citation, element in zip(found, expected, strict=True):
        assert citation.pmid == element.findtext("PMID")
        names = element.findall("MeshHeadingList/MeshHeading/DescriptorName")
        assert citation.heading_names == [name.text for name in names]
        for section in element.findall("Article/Abstract/AbstractText"):
            text = " ".join("".join(section.itertext()).split())
            assert text.split("(ABSTRACT TRUNCATED")[0].strip() in citation.abstract


def test_genuine_book(shared_data):
    book = read_file(shared_data / "formats" / "pubmed-book.xml")[0]
    assert book.pmid and book.title and book.abstract and not book.heading_names
